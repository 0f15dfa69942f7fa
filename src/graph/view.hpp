#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/dims.hpp"

namespace recurra {

constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr std::int64_t round_up(std::int64_t value, std::int64_t unit) { return ceil_div(value, unit) * unit; }

/// The number of elements. Fails on a negative size or on overflow.
std::int64_t element_count(std::span<const std::int64_t> shape);
/// "[2, 3]".
std::string to_string(std::span<const std::int64_t> dims);

/// Addresses a flat tensor: element (i, j, ...) is at offset + i * strides[0] + j * strides[1] + ...
/// Strides count elements. They may be zero (a broadcast), negative (a reversal) or overlapping (windows).
struct View {
  Dims shape;
  Dims strides;
  std::int64_t offset = 0;

  /// Row-major, from element zero.
  static View dense(Dims shape);

  int rank() const { return static_cast<int>(shape.size()); }
  std::int64_t count() const { return element_count(shape); }
  /// Row-major without gaps, at any offset. Strides of axes of size 1 do not matter.
  bool is_contiguous() const;
  /// Axes [first, first + count), with the same offset.
  View axes(int first, int count) const;
  /// The same elements in another shape, where strides can express that.
  std::optional<View> reshaped(const Dims& new_shape) const;

  bool operator==(const View&) const = default;
};

/// The lowest and highest element that a non-empty view addresses.
struct Extent {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
};
Extent extent(const View& view);

/// Given views of one shape, drops axes of size 1 and merges the neighbours that every view steps through evenly.
/// Row-major order of the elements is kept. A single element leaves rank 0.
void coalesce(std::span<View> views);

/// `written` and `source` have one shape and stand for the same elements in two tensors. If every element of
/// `reader` lies in `written`, and strides can say where, returns the view of those elements in `source`'s tensor.
std::optional<View> rebase(const View& reader, const View& written, const View& source);

}  // namespace recurra
