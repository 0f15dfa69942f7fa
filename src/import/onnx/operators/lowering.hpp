#pragma once

#include <array>

#include "graph/operations/arrangement.hpp"
#include "graph/operations/elementwise.hpp"
#include "graph/operations/reductions.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"
#include "import/onnx/operator.hpp"

// What the lowerings of several families need.

namespace recurra::onnx {

template <ScalarOp kOp>
Value apply_to_one(Call& call) {
  return call.builder.apply(kOp, call.input(0));
}

template <ScalarOp kOp>
Value apply_to_two(Call& call) {
  return call.builder.apply(kOp, call.input(0), call.input(1));
}

/// Axes [first, rank).
Dims axes_from(int first, int rank);
/// Each in [0, rank). Fails on a repeat.
Dims distinct_axes(Dims axes, int rank);
/// Sizes [first, last) of a value.
Dims sizes_between(const Value& value, int first, int last);
void expect_shape(const Value& value, const Dims& shape, std::string_view name);
/// Fails unless an amount from the model is small enough to add and multiply without overflow.
std::int64_t bounded(std::int64_t amount, std::string_view name);

/// Consecutive pieces along an axis. The sizes must add up to the axis.
std::vector<Value> split(const Value& x, int axis, const Dims& sizes);
/// Pieces of `size`, the last of which may be smaller.
Dims chunk_sizes(std::int64_t total, std::int64_t size);

/// ONNX's [batch, channels, spatial...] to and from the engine's [batch, spatial..., channels].
inline Value channels_last(const Value& value) { return move_axis(value, 1, -1); }
inline Value channels_first(const Value& value) { return move_axis(value, -1, 1); }

/// x * sigmoid(alpha * x).
Value swish(Builder& builder, const Value& x, double alpha = 1);
/// exp(x) - 1 and log(1 + x), accurate near zero too.
Value exp_minus_one(Builder& builder, const Value& x);
Value log_one_plus(Builder& builder, const Value& x);

}  // namespace recurra::onnx
