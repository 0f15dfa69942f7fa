#include "import/common/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "graph/pages.hpp"
#include "graph/text.hpp"

namespace recurra {
namespace {

/// The first use of a C++ stream in a process takes longer than reading a small model.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path) : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) fail("cannot open the file {:?}: {}", path.string(), std::generic_category().message(errno));
  }
  ~InputFile() { close(descriptor_); }
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  /// Whether all of it was there.
  bool read(std::int64_t offset, std::int64_t length, std::byte* to) const {
    for (std::int64_t done = 0; done < length;) {
      const ssize_t count = pread(descriptor_, to + done, length - done, offset + done);
      if (count == 0 || (count < 0 && errno != EINTR)) return false;
      if (count > 0) done += count;
    }
    return true;
  }

 private:
  int descriptor_;
};

}  // namespace

std::int64_t regular_file_size(const std::filesystem::path& path) {
  struct stat status = {};
  int error = stat(path.c_str(), &status) == 0 ? 0 : errno;
  if (error == 0 && !S_ISREG(status.st_mode)) error = S_ISDIR(status.st_mode) ? EISDIR : ENOTSUP;
  if (error != 0) fail("cannot read the file {:?}: {}", path.string(), std::generic_category().message(error));
  return status.st_size;
}

std::shared_ptr<std::byte[]> read_file_part(const std::filesystem::path& path, std::int64_t offset,
                                            std::int64_t length) {
  const std::int64_t size = regular_file_size(path);
  if (offset < 0 || length < 0 || offset > size || length > size - offset) {
    fail("expected {} bytes at offset {} of {:?}, which has {} bytes", length, offset, path.string(), size);
  }
  const InputFile file(path);
  std::shared_ptr<std::byte[]> bytes = share_huge_page(length);
  if (!bytes) bytes.reset(new std::byte[length]);
  map_pages(bytes.get(), length);
  if (!file.read(offset, length, bytes.get())) {
    fail("cannot read {} bytes at offset {} of {:?}", length, offset, path.string());
  }
  return bytes;
}

}  // namespace recurra
