recurra_component(runtime)
