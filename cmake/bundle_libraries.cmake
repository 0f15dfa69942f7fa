# Runs at install. The dynamic linker loads one library of each name into a process, so the copies get names of their
# own: they can then neither replace nor be replaced by those of onnx, torch or a GPU driver.
cmake_policy(VERSION 3.25)

set(package "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/recurra")
file(GET_RUNTIME_DEPENDENCIES MODULES ${EXTENSION} ${OPENED_LIBRARIES} RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|dl|gcc_s|m|pthread|rt|stdc\\+\\+)\\.so")
list(APPEND libraries ${OPENED_LIBRARIES})
file(MAKE_DIRECTORY ${package}/lib)

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(copies "")
set(renames "")
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  string(REGEX REPLACE "^lib" "librecurra-" private_name ${name})
  set(copy ${package}/lib/${private_name})
  file(COPY_FILE ${library} ${copy})
  run(${STRIP} --strip-unneeded ${copy})
  run(${PATCHELF} --set-soname ${private_name} ${copy})
  list(APPEND copies ${copy})
  list(APPEND renames --replace-needed ${name} ${private_name})
endforeach()

# A RUNPATH, unlike an RPATH, would hide the interpreter's own path and the C++ runtime there.
function(link_to_copies file folder)
  run(${PATCHELF} ${renames} ${file})
  run(${PATCHELF} --force-rpath --set-rpath ${folder} ${file})
endfunction()

foreach(copy IN LISTS copies)
  link_to_copies(${copy} "$ORIGIN")
endforeach()
cmake_path(GET EXTENSION FILENAME extension_name)
link_to_copies(${package}/${extension_name} "$ORIGIN/lib")
