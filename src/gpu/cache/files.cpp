#include "gpu/cache/files.hpp"

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <random>
#include <system_error>

#include "graph/text.hpp"

namespace recurra::gpu {
namespace {

constexpr std::uintmax_t kLargestCacheFile = std::uintmax_t{1} << 28;

#ifdef __APPLE__
constexpr std::string_view kCacheUnderHome = "Library/Caches";
#else
constexpr std::string_view kCacheUnderHome = ".cache";
#endif

std::optional<std::filesystem::path> folder_from_environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace

std::optional<std::filesystem::path> cache_folder() {
  if (auto chosen = folder_from_environment("RECURRA_CACHE_DIR")) return chosen;
  if (const auto caches = folder_from_environment("XDG_CACHE_HOME")) return *caches / "recurra";
  if (const auto home = folder_from_environment("HOME")) return *home / kCacheUnderHome / "recurra";
  return std::nullopt;
}

std::optional<std::string> read_cache_file(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error || size > kLargestCacheFile) return std::nullopt;
  std::string contents(size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(contents.data(), static_cast<std::streamsize>(size))) return std::nullopt;
  return contents;
}

bool write_atomically(const std::filesystem::path& path, std::string_view contents) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  // Process ids repeat across containers that share a folder.
  std::random_device entropy;
  std::filesystem::path partial = path;
  partial += text(".{:08x}{:08x}.partial", entropy(), entropy());

  std::ofstream file(partial, std::ios::binary);
  file.write(contents.data(), static_cast<std::streamsize>(contents.size()));
  file.close();
  if (file) std::filesystem::rename(partial, path, error);
  if (file && !error) return true;
  std::filesystem::remove(partial, error);
  return false;
}

}  // namespace recurra::gpu
