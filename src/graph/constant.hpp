#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>

#include "graph/element.hpp"
#include "graph/quantized.hpp"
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
  /// An F32 constant whose floats are made only if data() is called. `owner` keeps the multiples alive.
  Constant(Quantized stored, std::int64_t count, std::shared_ptr<const void> owner);

  /// Converts `count` values of `type`. With an `owner`, aligned data that needs no conversion is not copied.
  static ConstantPtr from(DataType type, const void* data, std::int64_t count,
                          std::shared_ptr<const void> owner = nullptr);

  Element element() const { return element_; }
  std::int64_t count() const { return count_; }
  const void* data() const { return quantized_ ? widened() : data_; }
  /// Null unless it is stored so.
  const Quantized* quantized() const { return quantized_.get(); }
  /// One element of an F32 constant, which stays as it is stored.
  float float_at(std::int64_t element) const {
    return quantized_ ? quantized_->at(element) : static_cast<const float*>(data_)[element];
  }
  std::span<const std::byte> bytes() const;
  template <class T>
  const T* as() const {
    return static_cast<const T*>(data());
  }
  /// Computed on first use. Caches of folded and packed weights are keyed by it, so plans share them.
  Digest digest() const;

 private:
  const float* widened() const;

  Element element_;
  std::int64_t count_;
  const void* data_ = nullptr;
  std::shared_ptr<const void> owner_;
  std::unique_ptr<const Quantized> quantized_;
  mutable std::once_flag is_widened_;
  mutable std::unique_ptr<float[]> widened_;
  mutable std::once_flag hashed_;
  mutable Digest digest_;
};

/// Strided access to an F32 constant. An absent one stands for zeros.
struct Weights {
  ConstantPtr constant;
  View view;

  explicit operator bool() const { return constant != nullptr; }
  float at(std::int64_t row) const { return constant ? constant->float_at(view.offset + row * view.strides[0]) : 0.0F; }
  float at(std::int64_t row, std::int64_t column) const {
    return constant ? constant->float_at(view.offset + row * view.strides[0] + column * view.strides[1]) : 0.0F;
  }
  /// Covers the contents and the view.
  Digest digest() const;
};

}  // namespace recurra
