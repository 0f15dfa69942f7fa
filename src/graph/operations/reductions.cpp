#include "graph/operations/reductions.hpp"

#include "graph/layout.hpp"
#include "graph/operations/elementwise.hpp"
#include "graph/views.hpp"

namespace recurra {
namespace {

Dims kept_shape(const Value& x, const Dims& axes) {
  Dims shape = x.shape();
  for (const std::int64_t axis : axes) shape[normalize_axis(axis, x.rank())] = 1;
  return shape;
}

Value below_maximum(Builder& builder, const Value& x, const Dims& axes) {
  return subtract(builder, x, reduce(builder, Reduction::Max, x, axes, true));
}

}  // namespace

Dims all_axes(int rank) { return row_major_order(rank); }

Value reduce(Builder& builder, Reduction reduction, const Value& x, const Dims& axes, bool keep) {
  const Value result = builder.reduce(reduction, x, axes);
  return keep ? builder.reshape(result, kept_shape(x, axes)) : result;
}

Value mean(Builder& builder, const Value& x, const Dims& axes, bool keep) {
  const bool is_narrow = !is_float(x.type) && !is_stored_as_is(x.type);
  const Value sum = reduce(builder, Reduction::Sum, is_narrow ? builder.cast(x, DataType::Int64) : x, axes, keep);
  const std::int64_t terms = sum.count() == 0 ? 1 : x.count() / sum.count();
  return builder.cast(divide(builder, sum, static_cast<double>(terms)), x.type);
}

Value log_sum_exp(Builder& builder, const Value& x, const Dims& axes, bool keep) {
  if (!is_float(x.type)) {
    return builder.cast(log_sum_exp(builder, builder.cast(x, DataType::Float32), axes, keep), x.type);
  }
  const Value largest = reduce(builder, Reduction::Max, x, axes, true);
  const Value shift = where(builder, is_infinite(builder, largest), 0, largest);
  const Value sum =
      reduce(builder, Reduction::Sum, builder.apply(ScalarOp::Exp, subtract(builder, x, shift)), axes, keep);
  return add(builder, builder.apply(ScalarOp::Log, sum), builder.reshape(shift, sum.shape()));
}

Value norm(Builder& builder, const Value& x, const Dims& axes, bool keep, double p) {
  if (p == 1) return reduce(builder, Reduction::Sum, builder.apply(ScalarOp::Abs, x), axes, keep);
  if (!is_float(x.type)) return builder.cast(norm(builder, builder.cast(x, DataType::Float32), axes, keep, p), x.type);
  if (p == 2) return builder.apply(ScalarOp::Sqrt, reduce(builder, Reduction::Sum, square(builder, x), axes, keep));
  const Value powers = power(builder, builder.apply(ScalarOp::Abs, x), p);
  return power(builder, reduce(builder, Reduction::Sum, powers, axes, keep), 1 / p);
}

Value arg_reduce(Builder& builder, Reduction reduction, const Value& x, std::int64_t axis, bool keep, bool last) {
  if (!last) return reduce(builder, reduction, x, {axis}, keep);
  const Value from_end = reduce(builder, reduction, reverse(x, axis), {axis}, keep);
  return subtract(builder, static_cast<double>(x.shape()[normalize_axis(axis, x.rank())] - 1), from_end);
}

Value softmax(Builder& builder, const Value& x, const Dims& axes) {
  const Value weights = builder.apply(ScalarOp::Exp, below_maximum(builder, x, axes));
  return divide(builder, weights, reduce(builder, Reduction::Sum, weights, axes, true));
}

Value log_softmax(Builder& builder, const Value& x, const Dims& axes) {
  const Value shifted = below_maximum(builder, x, axes);
  const Value weights = builder.apply(ScalarOp::Exp, shifted);
  const Value sum = reduce(builder, Reduction::Sum, weights, axes, true);
  // Where one class is almost certain, its weight of 1 would round the others away, so they are summed without it.
  const Value others =
      reduce(builder, Reduction::Sum, where(builder, equal(builder, shifted, 0), 0, weights), axes, true);
  const Value series = multiply(builder, others, subtract(builder, 1, multiply(builder, others, 0.5)));
  return subtract(builder, shifted,
                  where(builder, less(builder, sum, 1.002), series, builder.apply(ScalarOp::Log, sum)));
}

Value cumulative(Builder& builder, Reduction reduction, const Value& x, std::int64_t axis, bool exclusive,
                 bool reversed) {
  Value terms = move_axis(reversed ? reverse(x, axis) : x, axis, -1);
  if (exclusive && x.count() > 0) {
    Dims before(x.rank());
    before.back() = 1;
    terms = builder.pad(slice(terms, -1, 0, terms.shape().back() - 1), before, Dims(x.rank()),
                        builder.scalar(x.type, reduction == Reduction::Product ? 1 : 0));
  }
  const Value totals = move_axis(builder.accumulate(reduction, terms), -1, axis);
  return reversed ? reverse(totals, axis) : totals;
}

std::pair<Value, Value> top_k(Builder& builder, const Value& x, std::int64_t axis, std::int64_t count, bool largest) {
  const auto [values, positions] = builder.sort(move_axis(x, axis, -1), count, largest);
  return {move_axis(values, -1, axis), move_axis(positions, -1, axis)};
}

}  // namespace recurra
