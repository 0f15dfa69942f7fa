#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/constant.hpp"

namespace recurra {

/// Collects words, to digest them together.
class Hasher {
 public:
  Hasher() { words_.reserve(kUsualWords); }

  void add(std::int64_t word) { words_.push_back(word); }
  void add_float(float number) { add(std::bit_cast<std::int32_t>(number)); }
  void add(const Digest& digest) {
    add(static_cast<std::int64_t>(digest.low));
    add(static_cast<std::int64_t>(digest.high));
  }
  /// Strides of axes of size 1 do not count.
  void add(const View& view) {
    add(view.rank());
    add(view.offset);
    for (int axis = 0; axis < view.rank(); ++axis) {
      add(view.shape[axis]);
      add(view.shape[axis] == 1 ? 0 : view.strides[axis]);
    }
  }
  Digest digest() const { return digest_of(std::as_bytes(std::span(words_))); }

 private:
  static constexpr std::size_t kUsualWords = 64;
  std::vector<std::int64_t> words_;
};

/// For unordered containers.
struct DigestHash {
  std::size_t operator()(const Digest& digest) const noexcept { return digest.low; }
};

}  // namespace recurra
