#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

// A cache only saves time, so nothing here throws when the file system refuses.

namespace recurra::gpu {

/// RECURRA_CACHE_DIR, else "recurra" in the user's cache folder. Nothing if there is no such folder to name.
std::optional<std::filesystem::path> cache_folder();

/// Nothing unless `path` is a readable regular file of a size that a cache could have written.
std::optional<std::string> read_cache_file(const std::filesystem::path& path);

/// Creates the folders on the way. Other processes see the old file or the whole new one. Returns whether it worked.
bool write_atomically(const std::filesystem::path& path, std::string_view contents);

}  // namespace recurra::gpu
