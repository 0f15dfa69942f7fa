recurra_component(plan)
