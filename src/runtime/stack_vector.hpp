#pragma once

#include <array>
#include <cstddef>
#include <memory_resource>
#include <vector>

namespace recurra {

template <std::size_t Bytes>
struct StackMemory {
  StackMemory() {}  // NOLINT(modernize-use-equals-default): `= default` would zero the buffer.

  alignas(std::max_align_t) std::array<std::byte, Bytes> buffer;
  std::pmr::monotonic_buffer_resource resource{buffer.data(), Bytes};
};

/// A vector for the span of one call, which reaches for the heap only past `Count` items.
template <class T, std::size_t Count = 128>
class StackVector : private StackMemory<Count * sizeof(T)>, public std::pmr::vector<T> {
 public:
  explicit StackVector(std::size_t capacity) : std::pmr::vector<T>(&this->resource) { this->reserve(capacity); }
};

}  // namespace recurra
