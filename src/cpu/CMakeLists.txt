recurra_component(cpu)
