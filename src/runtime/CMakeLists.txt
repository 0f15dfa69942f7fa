recurra_component(runtime)
set_property(SOURCE library.cpp PROPERTY COMPILE_DEFINITIONS RECURRA_VERSION="${PROJECT_VERSION}")
