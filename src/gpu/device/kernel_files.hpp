#pragma once

#include <span>
#include <string_view>

namespace recurra::gpu {

struct EmbeddedFile {
  std::string_view path;  ///< Under src/.
  std::string_view text;
};

/// Every *.kernel and *.h under src/gpu/ and src/graph/cells/. The build generates this function.
std::span<const EmbeddedFile> embedded_files();

/// The text of one of embedded_files(), such as "graph/cells/gates.h".
std::string_view kernel_file(std::string_view path_under_src);

}  // namespace recurra::gpu
