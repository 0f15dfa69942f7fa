#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "graph/constant.hpp"

namespace recurra::gpu {

/// Compiled kernels on disk, one checksummed file each. Any number of threads and processes may share a folder.
/// Whatever is wrong with the folder or a file, the result is a miss.
class KernelCache {
 public:
  /// In cache_folder(), with room for RECURRA_CACHE_BYTES.
  static KernelCache from_environment();
  /// With no room, it neither reads nor writes.
  KernelCache(std::filesystem::path folder, std::uintmax_t byte_limit);

  std::optional<std::string> load(Digest key) const;
  /// Makes room by removing what was used least recently.
  void store(Digest key, std::string_view binary) const;

 private:
  std::filesystem::path path_of(Digest key) const;

  std::filesystem::path folder_;
  std::uintmax_t byte_limit_;
};

}  // namespace recurra::gpu
