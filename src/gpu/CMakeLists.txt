# Only headers come from Vulkan and OpenCL: their loaders are opened at run time.
recurra_component(gpu glslang::glslang glslang::glslang-default-resource-limits nlohmann_json::nlohmann_json
  OpenCL::Headers Vulkan::Headers ${CMAKE_DL_LIBS})
target_include_directories(recurra_gpu SYSTEM PRIVATE ${VMA_INCLUDE_DIR})
target_compile_definitions(recurra_gpu PRIVATE VK_NO_PROTOTYPES CL_TARGET_OPENCL_VERSION=300
  CL_USE_DEPRECATED_OPENCL_1_2_APIS)

# A shared glslang is opened at run time too. The linker then drops it, since nothing names its symbols.
get_target_property(glslang_type glslang::glslang TYPE)
if(LINUX AND glslang_type STREQUAL SHARED_LIBRARY)
  set_property(SOURCE vulkan/spirv.cpp PROPERTY
    COMPILE_DEFINITIONS RECURRA_GLSLANG_LIBRARY="glslang.so.${glslang_VERSION_MAJOR}")
  set_property(GLOBAL PROPERTY RECURRA_OPENED_LIBRARIES $<TARGET_SONAME_FILE:glslang::glslang>)
endif()

set(source_root ${PROJECT_SOURCE_DIR}/src)
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS *.kernel *.h ${source_root}/graph/cells/*.h)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
set(embed_script ${PROJECT_SOURCE_DIR}/cmake/embed_files.cmake)
add_custom_command(OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DROOT=${source_root} "-DFILES=${kernel_files}" -DOUTPUT=${embedded} -P ${embed_script}
  DEPENDS ${kernel_files} ${embed_script}
  COMMENT "Embedding kernel files"
  VERBATIM)
target_sources(recurra_gpu PRIVATE ${embedded})
