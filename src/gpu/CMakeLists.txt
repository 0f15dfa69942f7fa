recurra_component(gpu)
