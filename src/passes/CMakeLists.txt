recurra_component(passes)
