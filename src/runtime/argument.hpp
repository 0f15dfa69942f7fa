#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "graph/constant.hpp"
#include "recurra/arrays.hpp"

namespace recurra {

/// What one call gives for one slot of a Signature, in the caller's type and memory.
struct CallArgument {
  bool present = false;  ///< False for a constant, and for an input that keeps its default.
  DataType type = DataType::Float32;
  const void* data = nullptr;
  std::size_t count = 0;
  Shape shape;

  static CallArgument of(const Array& array) {
    return {true, array.type(), array.data(), array.count(), array.shape()};
  }
  std::span<const std::byte> bytes() const { return {static_cast<const std::byte*>(data), count * byte_size(type)}; }
  Array copy() const { return {type, shape, data}; }
  /// What a trace is specific to: the shape, or nothing if the argument is absent.
  std::optional<Shape> traced_shape() const { return present ? std::optional(shape) : std::nullopt; }
  /// Whether traced_shape() is `traced`, without copying it.
  bool matches(const std::optional<Shape>& traced) const { return present ? traced == shape : !traced; }
  /// Whether `array` has the same bits.
  bool equals(const Array& array) const;
};

/// One for each slot.
using Arguments = std::span<const CallArgument>;

/// Whether an executable can use the caller's memory as it is.
bool is_usable_in_place(DataType type, const void* data);
/// to_elements and from_elements, on several threads where a plain copy is large.
void copy_to_elements(DataType type, const void* source, void* destination, std::size_t count);
void copy_from_elements(DataType type, const void* source, void* destination, std::size_t count);

}  // namespace recurra
