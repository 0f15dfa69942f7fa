#pragma once

#include <cstdint>

#include "graph/builder.hpp"

// Indices have any integer type. A negative one counts from the end, and one out of range is an error.

namespace recurra {

/// NumPy's take: `axis` is replaced by the axes of `indices`. The first `batch_rank` axes of both are shared.
Value take(Builder& builder, const Value& data, const Value& indices, std::int64_t axis, int batch_rank = 0);
/// The result has the shape of `indices`, which replace the coordinate along `axis`.
Value gather_elements(Builder& builder, const Value& data, const Value& indices, std::int64_t axis);
/// The last axis of `indices` holds coordinates in the axes of `data` that follow the `batch_rank` shared ones.
Value gather_nd(Builder& builder, const Value& data, const Value& indices, int batch_rank = 0);

/// `data` with `updates` at the places that gather_elements and gather_nd would read.
Value scatter_elements(Builder& builder, const Value& data, const Value& indices, const Value& updates,
                       std::int64_t axis, Combine combine = Combine::Replace);
Value scatter_nd(Builder& builder, const Value& data, const Value& indices, const Value& updates,
                 Combine combine = Combine::Replace);
/// `data` with the box that begins at `starts` replaced by `update`, of the same rank. The box must fit.
Value update_slice(Builder& builder, const Value& data, const Value& update, const Dims& starts);

/// Adds an axis of size `depth` at `axis`. `on` and `off` are scalars. An index outside [0, depth) gives all `off`,
/// but with `negative_from_end` those in [-depth, 0) count from the end.
Value one_hot(Builder& builder, const Value& indices, std::int64_t depth, const Value& on, const Value& off,
              std::int64_t axis, bool negative_from_end);

/// Reverses the first lengths[row] steps of each row. A length outside [0, steps] is an error.
Value reverse_sequence(Builder& builder, const Value& x, const Value& lengths, std::int64_t batch_axis,
                       std::int64_t time_axis);

}  // namespace recurra
