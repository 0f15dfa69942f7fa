#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>

namespace recurra {

/// Fails unless `path` leads to a regular file: reading a pipe or a device might never end.
std::int64_t regular_file_size(const std::filesystem::path& path);

/// A copy, aligned for any element. A mapping would let a later write to the file change a session, or crash it.
std::shared_ptr<std::byte[]> read_file_part(const std::filesystem::path& path, std::int64_t offset,
                                            std::int64_t length);

}  // namespace recurra
