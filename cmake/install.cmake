# The library and its headers, with a CMake package and a pkg-config file. The installed tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The installed library finds its own libraries where the build did. Linking with that path from the start keeps CMake
# from padding the build's with an empty entry, which would stand for the current folder. CMake leaves out folders
# inside the checkout, such as the Makefile's environment, so one of them is named.
set_target_properties(recurra PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  INSTALL_RPATH $<TARGET_FILE_DIR:fmt::fmt> INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS recurra EXPORT recurra INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/recurra TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/recurra)
install(EXPORT recurra NAMESPACE recurra:: FILE recurra-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(recurra-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/recurra-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH includes_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/recurra.pc.in recurra.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/recurra.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
