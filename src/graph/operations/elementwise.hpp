#pragma once

#include <optional>

#include "graph/builder.hpp"

// Elementwise arithmetic with NumPy's broadcasting. Each is a few calls of Builder::apply, which fusion joins again.

namespace recurra {

/// A Value, or a number that takes the type of the Value beside it: `add(builder, x, 1)`.
struct Argument {
  Argument(Value given) : value(std::move(given)) {}  // NOLINT(google-explicit-constructor)
  Argument(double given) : number(given) {}           // NOLINT(google-explicit-constructor)

  bool is_absent() const { return !value && !number; }

  Value value;
  std::optional<double> number;
};

/// Builder::apply for two arguments, of which at least one is a Value.
Value binary(Builder& builder, ScalarOp op, const Argument& a, const Argument& b);

Value add(Builder& builder, const Argument& a, const Argument& b);
Value subtract(Builder& builder, const Argument& a, const Argument& b);
Value multiply(Builder& builder, const Argument& a, const Argument& b);
/// Integers truncate.
Value divide(Builder& builder, const Argument& a, const Argument& b);
Value minimum(Builder& builder, const Argument& a, const Argument& b);
Value maximum(Builder& builder, const Argument& a, const Argument& b);
/// Rounds toward minus infinity.
Value floor_divide(Builder& builder, const Value& a, const Value& b);
/// Has the divisor's sign, as Python's %.
Value floor_modulo(Builder& builder, const Value& a, const Value& b);
/// The result has the base's type. The exponent may have another.
Value power(Builder& builder, const Value& base, const Argument& exponent);
Value square(Builder& builder, const Value& x);
Value reciprocal(Builder& builder, const Value& x);
Value reciprocal_sqrt(Builder& builder, const Value& x);
/// Halves go away from zero, as C's round.
Value round_away(Builder& builder, const Value& x);
Value bitwise_not(Builder& builder, const Value& x);

Value equal(Builder& builder, const Argument& a, const Argument& b);
Value not_equal(Builder& builder, const Argument& a, const Argument& b);
Value less(Builder& builder, const Argument& a, const Argument& b);
Value less_equal(Builder& builder, const Argument& a, const Argument& b);
Value greater(Builder& builder, const Argument& a, const Argument& b);
Value greater_equal(Builder& builder, const Argument& a, const Argument& b);
/// And, or and xor of Bool values are ScalarOp::BitAnd, BitOr and BitXor.
Value logical_not(Builder& builder, const Value& x);
Value is_nan(Builder& builder, const Value& x);
Value is_infinite(Builder& builder, const Value& x, bool positive = true, bool negative = true);
/// At least one of the last two is a Value.
Value where(Builder& builder, const Value& condition, const Argument& chosen, const Argument& otherwise);

/// min(max(x, low), high). An absent Value is no bound.
Value clip(Builder& builder, const Value& x, const Argument& low, const Argument& high);
Value relu(Builder& builder, const Value& x);
/// With a Value for `slope`, this is PRelu.
Value leaky_relu(Builder& builder, const Value& x, const Argument& slope);
Value elu(Builder& builder, const Value& x, double alpha = 1);
/// Exact, or by the tanh approximation.
Value gelu(Builder& builder, const Value& x, bool approximate);
/// clip(alpha * x + beta, 0, 1).
Value hard_sigmoid(Builder& builder, const Value& x, double alpha, double beta);
Value hard_swish(Builder& builder, const Value& x);
Value softsign(Builder& builder, const Value& x);
/// What a Cell means by the activation.
Value activate(Builder& builder, const Value& x, const Activation& activation);

}  // namespace recurra
