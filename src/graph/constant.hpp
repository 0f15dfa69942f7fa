#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>

#include "graph/element.hpp"
#include "graph/view.hpp"

namespace recurra {

/// 128 bits of XXH3. Equal digests stand for equal contents.
struct Digest {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  auto operator<=>(const Digest&) const = default;
};
Digest digest_of(std::span<const std::byte> bytes);
inline Digest digest_of(std::string_view text) { return digest_of(std::as_bytes(std::span(text))); }

class Constant;
using ConstantPtr = std::shared_ptr<const Constant>;

/// Immutable flat data known before a run: weights, folded results, values that the host has read.
class Constant {
 public:
  /// Uses `data`, aligned for its element, in place. `owner` keeps it alive.
  Constant(Element element, std::int64_t count, const void* data, std::shared_ptr<const void> owner);

  /// Converts `count` values of `type`. With an `owner`, aligned data that needs no conversion is not copied.
  static ConstantPtr from(DataType type, const void* data, std::int64_t count,
                          std::shared_ptr<const void> owner = nullptr);

  Element element() const { return element_; }
  std::int64_t count() const { return count_; }
  const void* data() const { return data_; }
  std::span<const std::byte> bytes() const;
  template <class T>
  const T* as() const {
    return static_cast<const T*>(data_);
  }
  /// Computed on first use. Caches of folded and packed weights are keyed by it, so plans share them.
  Digest digest() const;

 private:
  Element element_;
  std::int64_t count_;
  const void* data_;
  std::shared_ptr<const void> owner_;
  mutable std::once_flag hashed_;
  mutable Digest digest_;
};

/// Strided access to an F32 constant. An absent one stands for zeros.
struct Weights {
  ConstantPtr constant;
  View view;

  explicit operator bool() const { return constant != nullptr; }
  float at(std::int64_t row) const {
    return constant ? constant->as<float>()[view.offset + row * view.strides[0]] : 0.0F;
  }
  float at(std::int64_t row, std::int64_t column) const {
    return constant ? constant->as<float>()[view.offset + row * view.strides[0] + column * view.strides[1]] : 0.0F;
  }
  /// Covers the contents and the view.
  Digest digest() const;
};

}  // namespace recurra
