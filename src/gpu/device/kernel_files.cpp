#include "gpu/device/kernel_files.hpp"

#include "graph/text.hpp"

namespace recurra::gpu {

std::string_view kernel_file(std::string_view path_under_src) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path == path_under_src) return file.text;
  }
  fail("the kernel file {} is not part of this build", path_under_src);
}

}  // namespace recurra::gpu
