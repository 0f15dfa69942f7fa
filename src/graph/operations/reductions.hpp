#pragma once

#include <cstdint>

#include "graph/builder.hpp"

// Axes may be negative, repeated and in any order. An empty list reduces over no axis. With `keep`, reduced axes
// stay with size 1.

namespace recurra {

/// 0, 1, ..., rank - 1.
Dims all_axes(int rank);

/// Max and Min of Bool values are "any" and "all".
Value reduce(Builder& builder, Reduction reduction, const Value& x, const Dims& axes, bool keep);
/// Integers truncate.
Value mean(Builder& builder, const Value& x, const Dims& axes, bool keep);
Value log_sum_exp(Builder& builder, const Value& x, const Dims& axes, bool keep);
/// (sum of |x| ^ p) ^ (1 / p).
Value norm(Builder& builder, const Value& x, const Dims& axes, bool keep, double p);
/// ArgMax or ArgMin, as Int64. Among equals it gives the first, or with `last` the last.
Value arg_reduce(Builder& builder, Reduction reduction, const Value& x, std::int64_t axis, bool keep,
                 bool last = false);

Value softmax(Builder& builder, const Value& x, const Dims& axes);
Value log_softmax(Builder& builder, const Value& x, const Dims& axes);

/// A running Sum or Product. `exclusive` leaves out each element itself, and `reversed` starts from the end.
Value cumulative(Builder& builder, Reduction reduction, const Value& x, std::int64_t axis, bool exclusive,
                 bool reversed);

/// The `count` largest or smallest along an axis, best first: values, then Int64 positions.
std::pair<Value, Value> top_k(Builder& builder, const Value& x, std::int64_t axis, std::int64_t count, bool largest);

}  // namespace recurra
