#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace recurra::cpu {

constexpr std::int64_t kCacheLine = 64;

/// Memory that starts on a cache line.
class AlignedBuffer {
 public:
  AlignedBuffer() = default;
  /// Uninitialised. Fails if there is no room.
  explicit AlignedBuffer(std::int64_t bytes);
  /// For memory that is about to be written in full: the system maps it in one go, not page by page.
  static AlignedBuffer populated(std::int64_t bytes);
  /// The same, for memory that lasts about as long as its model. It may share a huge page with more of the kind.
  static AlignedBuffer for_weights(std::int64_t bytes);
  static AlignedBuffer zeros(std::int64_t bytes);

  std::byte* data() const { return data_.get(); }
  float* floats() const { return reinterpret_cast<float*>(data()); }
  std::int64_t size() const { return size_; }

 private:
  struct Release {
    std::shared_ptr<std::byte[]> shared_page;
    void operator()(std::byte* data) const;
  };
  std::unique_ptr<std::byte, Release> data_;
  std::int64_t size_ = 0;
};

}  // namespace recurra::cpu
