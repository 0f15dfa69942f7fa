recurra_component(import)
