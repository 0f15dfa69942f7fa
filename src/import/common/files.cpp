#include "import/common/files.hpp"

#include <fstream>

#include "graph/pages.hpp"
#include "graph/text.hpp"

namespace recurra {

std::int64_t regular_file_size(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) fail("cannot read the file {:?}: {}", path.string(), error.message());
  return static_cast<std::int64_t>(size);
}

std::shared_ptr<std::byte[]> read_file_part(const std::filesystem::path& path, std::int64_t offset,
                                            std::int64_t length) {
  const std::int64_t size = regular_file_size(path);
  if (offset < 0 || length < 0 || offset > size || length > size - offset) {
    fail("expected {} bytes at offset {} of {:?}, which has {} bytes", length, offset, path.string(), size);
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("cannot open the file {:?}: {}", path.string(), std::generic_category().message(errno));
  std::shared_ptr<std::byte[]> bytes(new std::byte[length]);
  map_pages(bytes.get(), length);
  if (!file.seekg(offset).read(reinterpret_cast<char*>(bytes.get()), length)) {
    fail("cannot read {} bytes at offset {} of {:?}", length, offset, path.string());
  }
  return bytes;
}

}  // namespace recurra
