# Writes OUTPUT, which defines recurra::gpu::embedded_files(): the text of FILES, named by their paths under ROOT.
set(entries "")
foreach(file IN LISTS FILES)
  file(RELATIVE_PATH name ${ROOT} ${file})
  file(READ ${file} contents)
  string(APPEND entries "      {\"${name}\", R\"recurra_file(${contents})recurra_file\"},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"gpu/device/kernel_files.hpp\"

std::span<const recurra::gpu::EmbeddedFile> recurra::gpu::embedded_files() {
  static constexpr EmbeddedFile files[] = {
${entries}  };
  return files;
}
")
