#pragma once

#include <cstdint>

#include "graph/builder.hpp"

namespace recurra::onnx {

/// [batch, steps, heads * width] as [batch, heads, steps, width].
Value split_heads(const Value& x, std::int64_t heads);
/// The inverse of split_heads.
Value merge_heads(Builder& builder, const Value& x);
/// Repeats each head on axis 1 in place, until there are `heads`.
Value repeat_heads(Builder& builder, const Value& x, std::int64_t heads);

}  // namespace recurra::onnx
