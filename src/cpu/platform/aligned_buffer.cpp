#include "cpu/platform/aligned_buffer.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "cpu/platform/processor.hpp"
#include "graph/pages.hpp"
#include "graph/text.hpp"

namespace recurra::cpu {

AlignedBuffer::AlignedBuffer(std::int64_t bytes) : size_(bytes) {
  const bool large = bytes >= kHugePage;
  void* data = nullptr;
  // The system may promise more than it has, and would then end the process at first use.
  if ((large && bytes > memory_limit()) ||
      posix_memalign(&data, large ? kHugePage : kCacheLine, std::max<std::int64_t>(bytes, 1)) != 0) {
    fail("out of memory: the CPU needs {} bytes at once, and the process may use {} in all", bytes, memory_limit());
  }
  data_.reset(static_cast<std::byte*>(data));
  if (large) prefer_huge_pages(data_.get(), bytes);
}

AlignedBuffer AlignedBuffer::populated(std::int64_t bytes) {
  AlignedBuffer buffer(bytes);
  map_pages(buffer.data(), bytes);
  return buffer;
}

AlignedBuffer AlignedBuffer::for_weights(std::int64_t bytes) {
  const std::shared_ptr<std::byte[]> part = share_huge_page(bytes);
  if (!part) return populated(bytes);
  AlignedBuffer buffer;
  buffer.data_ = {part.get(), Release{part}};
  buffer.size_ = bytes;
  map_pages(buffer.data(), bytes);
  return buffer;
}

AlignedBuffer AlignedBuffer::zeros(std::int64_t bytes) {
  AlignedBuffer buffer = populated(bytes);
  std::memset(buffer.data(), 0, bytes);
  return buffer;
}

void AlignedBuffer::Release::operator()(std::byte* data) const {
  if (!shared_page) std::free(data);
}

}  // namespace recurra::cpu
