#include "gpu/cache/kernel_cache.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <system_error>
#include <utility>
#include <vector>

#include "gpu/cache/files.hpp"
#include "graph/text.hpp"

namespace recurra::gpu {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kDefaultByteLimit = std::uintmax_t{256} << 20;
// Each shard is a folder with an equal share of the room, so that a store lists a fraction of the cache.
constexpr std::uint64_t kShards = 16;
constexpr std::chrono::hours kAbandonedAfter(1);

std::string hexadecimal(Digest digest) { return text("{:016x}{:016x}", digest.high, digest.low); }

/// The key is there so that a file under the wrong name is a miss too.
std::string header_of(Digest key, std::string_view binary) {
  return text("recurra kernel {} {}\n", hexadecimal(key), hexadecimal(digest_of(binary)));
}

std::uintmax_t byte_limit_from_environment() {
  const char* variable = std::getenv("RECURRA_CACHE_BYTES");
  if (variable == nullptr || *variable == '\0') return kDefaultByteLimit;
  const std::string_view value = variable;
  std::uintmax_t limit = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), limit);
  if (error != std::errc() || *end != '\0') fail("RECURRA_CACHE_BYTES: expected a number of bytes, got '{}'", value);
  return limit;
}

struct StoredFile {
  fs::file_time_type used;
  std::uintmax_t bytes;
  fs::path path;
};

std::vector<StoredFile> newest_first(const fs::path& shard) {
  std::vector<StoredFile> files;
  std::error_code listing;
  for (fs::directory_iterator entry(shard, listing); !listing && entry != fs::end(entry); entry.increment(listing)) {
    const fs::path extension = entry->path().extension();
    if (extension != ".compiled" && extension != ".partial") continue;
    std::error_code no_time;
    std::error_code no_size;
    StoredFile file{entry->last_write_time(no_time), entry->file_size(no_size), entry->path()};
    if (!no_time && !no_size) files.push_back(std::move(file));
  }
  std::sort(files.begin(), files.end(), [](const StoredFile& a, const StoredFile& b) { return a.used > b.used; });
  return files;
}

void trim(const fs::path& shard, std::uintmax_t room) {
  const auto abandoned_before = fs::file_time_type::clock::now() - kAbandonedAfter;
  for (const StoredFile& file : newest_first(shard)) {
    const bool abandoned = file.path.extension() == ".partial" && file.used < abandoned_before;
    if (!abandoned && file.bytes <= room) {
      room -= file.bytes;
    } else {
      std::error_code ignored;
      fs::remove(file.path, ignored);
    }
  }
}

}  // namespace

KernelCache KernelCache::from_environment() {
  const auto folder = cache_folder();
  if (!folder) return {{}, 0};
  return {*folder / "kernels", byte_limit_from_environment()};
}

KernelCache::KernelCache(fs::path folder, std::uintmax_t byte_limit)
    : folder_(std::move(folder)), byte_limit_(byte_limit) {}

std::optional<std::string> KernelCache::load(Digest key) const {
  if (byte_limit_ == 0) return std::nullopt;
  const fs::path path = path_of(key);
  const auto contents = read_cache_file(path);
  if (!contents) return std::nullopt;
  const std::size_t header_bytes = contents->find('\n') + 1;
  std::string binary = contents->substr(header_bytes);
  if (contents->compare(0, header_bytes, header_of(key, binary)) != 0) return std::nullopt;
  std::error_code read_only;
  fs::last_write_time(path, fs::file_time_type::clock::now(), read_only);
  return binary;
}

void KernelCache::store(Digest key, std::string_view binary) const {
  const std::string contents = header_of(key, binary).append(binary);
  const std::uintmax_t room = byte_limit_ / kShards;
  if (contents.size() > room) return;
  const fs::path path = path_of(key);
  if (write_atomically(path, contents)) trim(path.parent_path(), room);
}

fs::path KernelCache::path_of(Digest key) const {
  return folder_ / text("{:x}", key.low % kShards) / (hexadecimal(key) + ".compiled");
}

}  // namespace recurra::gpu
