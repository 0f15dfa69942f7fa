#include "graph/operations/elementwise.hpp"

#include <cmath>
#include <numbers>

#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra {
namespace {

Value value_of(Builder& builder, const Argument& argument, const Argument& beside) {
  if (argument.value) return argument.value;
  if (!beside.value) fail("a required input is absent");
  return builder.scalar(beside.value.type, argument.number.value_or(0));
}

/// Whether a truncating division of a by b leaves `remainder` on the other side of zero from b.
Value rounded_up(Builder& builder, const Value& remainder, const Value& b) {
  const Value signs_differ = builder.apply(ScalarOp::BitXor, less(builder, remainder, 0), less(builder, b, 0));
  return builder.apply(ScalarOp::BitAnd, not_equal(builder, remainder, 0), signs_differ);
}

}  // namespace

Value binary(Builder& builder, ScalarOp op, const Argument& a, const Argument& b) {
  if (a.is_absent() || b.is_absent()) fail("{} needs two inputs, and one is absent", op_name(op));
  return builder.apply(op, value_of(builder, a, b), value_of(builder, b, a));
}

Value add(Builder& builder, const Argument& a, const Argument& b) { return binary(builder, ScalarOp::Add, a, b); }
Value subtract(Builder& builder, const Argument& a, const Argument& b) { return binary(builder, ScalarOp::Sub, a, b); }
Value multiply(Builder& builder, const Argument& a, const Argument& b) { return binary(builder, ScalarOp::Mul, a, b); }
Value divide(Builder& builder, const Argument& a, const Argument& b) { return binary(builder, ScalarOp::Div, a, b); }
Value minimum(Builder& builder, const Argument& a, const Argument& b) { return binary(builder, ScalarOp::Min, a, b); }
Value maximum(Builder& builder, const Argument& a, const Argument& b) { return binary(builder, ScalarOp::Max, a, b); }

Value floor_divide(Builder& builder, const Value& a, const Value& b) {
  const Value quotient = divide(builder, a, b);
  if (is_float(a.type)) return builder.apply(ScalarOp::Floor, quotient);
  const Value remainder = builder.apply(ScalarOp::Remainder, a, b);
  return subtract(builder, quotient, builder.cast(rounded_up(builder, remainder, b), a.type));
}

Value floor_modulo(Builder& builder, const Value& a, const Value& b) {
  const Value remainder = builder.apply(ScalarOp::Remainder, a, b);
  return where(builder, rounded_up(builder, remainder, b), add(builder, remainder, b), remainder);
}

Value power(Builder& builder, const Value& base, const Argument& exponent) {
  const Value times = exponent.value ? exponent.value : builder.scalar(DataType::Float32, exponent.number.value_or(1));
  const auto in = [&](DataType type) {
    return builder.apply(ScalarOp::Pow, builder.cast(base, type), builder.cast(times, type));
  };
  if (is_float(base.type)) {
    Value result = in(DataType::Float32);
    result.type = base.type;
    return result;
  }
  if (times.type == base.type) return in(base.type);
  Value exact = builder.cast(in(DataType::Int64), base.type);
  if (!is_float(times.type)) return exact;
  // A float result just under a whole number would truncate to the one below.
  const Value is_whole = equal(builder, builder.apply(ScalarOp::Floor, times), times);
  return where(builder, is_whole, exact, builder.cast(in(DataType::Float32), base.type));
}

Value square(Builder& builder, const Value& x) { return multiply(builder, x, x); }
Value reciprocal(Builder& builder, const Value& x) { return divide(builder, 1, x); }
Value reciprocal_sqrt(Builder& builder, const Value& x) {
  return reciprocal(builder, builder.apply(ScalarOp::Sqrt, x));
}

Value round_away(Builder& builder, const Value& x) {
  if (!is_float(x.type)) return x;
  const Value nearest = builder.apply(ScalarOp::RoundEven, x);
  const Value is_tie = equal(builder, builder.apply(ScalarOp::Abs, subtract(builder, x, nearest)), 0.5);
  return where(builder, is_tie, add(builder, x, multiply(builder, builder.apply(ScalarOp::Sign, x), 0.5)), nearest);
}

Value bitwise_not(Builder& builder, const Value& x) {
  return builder.apply(ScalarOp::BitXor, x, builder.cast(builder.scalar(DataType::Int64, -1), x.type));
}

Value equal(Builder& builder, const Argument& a, const Argument& b) { return binary(builder, ScalarOp::Equal, a, b); }
Value not_equal(Builder& builder, const Argument& a, const Argument& b) {
  return logical_not(builder, equal(builder, a, b));
}
Value less(Builder& builder, const Argument& a, const Argument& b) { return binary(builder, ScalarOp::Less, a, b); }
Value less_equal(Builder& builder, const Argument& a, const Argument& b) {
  return binary(builder, ScalarOp::LessEqual, a, b);
}
Value greater(Builder& builder, const Argument& a, const Argument& b) { return less(builder, b, a); }
Value greater_equal(Builder& builder, const Argument& a, const Argument& b) { return less_equal(builder, b, a); }
Value logical_not(Builder& builder, const Value& x) {
  return binary(builder, ScalarOp::BitXor, builder.cast(x, DataType::Bool), 1);
}
Value is_nan(Builder& builder, const Value& x) { return not_equal(builder, x, x); }

Value is_infinite(Builder& builder, const Value& x, bool positive, bool negative) {
  if (!is_float(x.type) || (!positive && !negative)) return broadcast_to(builder.scalar(DataType::Bool, 0), x.shape());
  if (positive && negative) return equal(builder, builder.apply(ScalarOp::Abs, x), HUGE_VAL);
  return equal(builder, x, positive ? HUGE_VAL : -HUGE_VAL);
}

Value where(Builder& builder, const Value& condition, const Argument& chosen, const Argument& otherwise) {
  if (chosen.is_absent() || otherwise.is_absent()) fail("a selection needs two choices, and one is absent");
  return builder.apply(ScalarOp::Select, condition, value_of(builder, chosen, otherwise),
                       value_of(builder, otherwise, chosen));
}

Value clip(Builder& builder, const Value& x, const Argument& low, const Argument& high) {
  const Value raised = low.is_absent() ? x : maximum(builder, x, low);
  return high.is_absent() ? raised : minimum(builder, raised, high);
}

Value relu(Builder& builder, const Value& x) { return maximum(builder, x, 0); }

Value leaky_relu(Builder& builder, const Value& x, const Argument& slope) {
  return where(builder, less(builder, x, 0), multiply(builder, x, slope), x);
}

Value elu(Builder& builder, const Value& x, double alpha) {
  const Value below = multiply(builder, subtract(builder, builder.apply(ScalarOp::Exp, x), 1), alpha);
  return where(builder, less(builder, x, 0), below, x);
}

Value gelu(Builder& builder, const Value& x, bool approximate) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  if (approximate) {
    // (1 + tanh(u)) / 2 is sigmoid(2 * u), which keeps its precision where x is far below zero.
    const Value cubic = multiply(builder, x, add(builder, multiply(builder, square(builder, x), 0.044715), 1));
    return multiply(builder, x, builder.apply(ScalarOp::Sigmoid, multiply(builder, cubic, 2 * sqrt2 * inv_sqrtpi)));
  }
  const Value gate = builder.apply(ScalarOp::Erf, multiply(builder, x, 1 / sqrt2));
  return multiply(builder, multiply(builder, x, 0.5), add(builder, gate, 1));
}

Value hard_sigmoid(Builder& builder, const Value& x, double alpha, double beta) {
  return clip(builder, add(builder, multiply(builder, x, alpha), beta), 0, 1);
}

Value hard_swish(Builder& builder, const Value& x) {
  return multiply(builder, x, hard_sigmoid(builder, x, 1.0 / 6, 0.5));
}

Value softsign(Builder& builder, const Value& x) {
  return divide(builder, x, add(builder, builder.apply(ScalarOp::Abs, x), 1));
}

Value activate(Builder& builder, const Value& x, const Activation& activation) {
  const auto [kind, alpha, beta] = activation;
  switch (kind) {
    case ActivationKind::Sigmoid:
      return builder.apply(ScalarOp::Sigmoid, x);
    case ActivationKind::Tanh:
      return builder.apply(ScalarOp::Tanh, x);
    case ActivationKind::Relu:
      return relu(builder, x);
    case ActivationKind::Affine: {
      const Value scaled = multiply(builder, x, alpha);
      return beta == 0 ? scaled : add(builder, scaled, beta);
    }
    case ActivationKind::LeakyRelu:
      return leaky_relu(builder, x, alpha);
    case ActivationKind::ThresholdedRelu:
      return where(builder, greater(builder, x, alpha), x, 0);
    case ActivationKind::ScaledTanh:
      return multiply(builder, builder.apply(ScalarOp::Tanh, multiply(builder, x, beta)), alpha);
    case ActivationKind::HardSigmoid:
      return hard_sigmoid(builder, x, alpha, beta);
    case ActivationKind::Elu:
      return elu(builder, x, alpha);
    case ActivationKind::Softsign:
      return softsign(builder, x);
    case ActivationKind::Softplus:
      return builder.apply(ScalarOp::Softplus, x);
    case ActivationKind::Clip:
      break;
  }
  return clip(builder, x, alpha, beta);
}

}  // namespace recurra
