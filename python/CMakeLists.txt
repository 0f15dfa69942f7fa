find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(_recurra NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN recurra ${sources})
target_link_libraries(_recurra PRIVATE recurra Python::NumPy)
# For runtime/stack_vector.hpp. All else comes through the public interface.
target_include_directories(_recurra PRIVATE ${PROJECT_SOURCE_DIR}/src)

# With a RUNPATH in place of an RPATH, importing Recurra first would load the system's C++ runtime rather than the
# interpreter's, and packages built for the newer one would then fail to import.
target_link_options(_recurra PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--disable-new-dtags>)

# Outside a wheel the extension goes straight into the package, so that the checkout can be imported.
if(NOT SKBUILD)
  set(RECURRA_PACKAGE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/recurra CACHE PATH "Where the extension is written")
  set_target_properties(_recurra PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${RECURRA_PACKAGE_DIR})
endif()
