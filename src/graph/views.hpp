#pragma once

#include <cstdint>

#include "graph/graph.hpp"

// Changes of view, which cost nothing at run time. Negative axes count from the end. Bad arguments raise Error.
// Reshape may need a copy, so it belongs to Builder.

namespace recurra {

/// Brings an axis into [0, rank).
int normalize_axis(std::int64_t axis, int rank);
/// NumPy's broadcast of two shapes.
Dims broadcast_shapes(const Dims& a, const Dims& b);

Value broadcast_to(Value value, const Dims& shape);
/// Axis k of the result is axis order[k].
Value transpose(Value value, const Dims& order);
Value move_axis(Value value, std::int64_t from, std::int64_t to);
/// `count` elements from `start`, `step` apart. All must exist.
Value slice(Value value, std::int64_t axis, std::int64_t start, std::int64_t count, std::int64_t step = 1);
/// One position of an axis, which is dropped.
Value select(Value value, std::int64_t axis, std::int64_t index);
Value unsqueeze(Value value, std::int64_t axis);
Value reverse(Value value, std::int64_t axis);
/// Replaces an axis by several whose sizes multiply to its size.
Value split_axis(Value value, std::int64_t axis, const Dims& sizes);
/// `axis` becomes the positions of a sliding window, and a new last axis runs along the window.
Value windows(Value value, std::int64_t axis, std::int64_t size, std::int64_t stride, std::int64_t dilation = 1);
/// The elements whose two coordinates are equal. `second` is dropped.
Value diagonal(Value value, std::int64_t first, std::int64_t second);

}  // namespace recurra
