#include <algorithm>
#include <initializer_list>
#include <numbers>

#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

// Below this size the series are exact to fp32, and above it the plain formulas lose at most two bits.
constexpr double kSeriesBound = 0.35;
// Past this, x * x + 1 is x * x in fp32.
constexpr double kHuge = 1e9;

// Coefficients run from the highest power down.
Value polynomial(Builder& builder, const Value& x, std::initializer_list<double> coefficients) {
  Value sum;
  for (const double coefficient : coefficients) {
    sum = sum ? add(builder, multiply(builder, sum, x), coefficient) : builder.scalar(DataType::Float32, coefficient);
  }
  return sum;
}

// Sums `series` near zero. It works in Float32, so that no coefficient is rounded to a narrower type.
template <class Series, class Formula>
Value by_series_near_zero(Builder& builder, const Value& given, Series series, Formula formula) {
  if (!is_float(given.type)) fail("expected floats, got {}", type_name(given.type));
  const Value x = builder.cast(given, DataType::Float32);
  const Value is_near = less(builder, builder.apply(ScalarOp::Abs, x), kSeriesBound);
  return builder.cast(where(builder, is_near, series(x), formula(x)), given.type);
}

Value with_sign_of(Builder& builder, const Value& size, const Value& x) {
  return where(builder, less(builder, x, 0), builder.apply(ScalarOp::Neg, size), size);
}

// exp(size) / 2, which overflows only when the result does.
Value half_exp(Builder& builder, const Value& size) {
  const Value root = builder.apply(ScalarOp::Exp, multiply(builder, size, 0.5));
  return multiply(builder, multiply(builder, root, 0.5), root);
}

Value lower_cosh(Call& call) {
  const Value half = half_exp(call.builder, call.builder.apply(ScalarOp::Abs, call.input(0)));
  return add(call.builder, half, divide(call.builder, 0.25, half));
}

Value lower_sinh(Call& call) {
  Builder& builder = call.builder;
  return by_series_near_zero(
      builder, call.input(0),
      [&](const Value& x) {
        return multiply(builder, x, polynomial(builder, square(builder, x), {1.0 / 5040, 1.0 / 120, 1.0 / 6, 1}));
      },
      [&](const Value& x) {
        const Value half = half_exp(builder, builder.apply(ScalarOp::Abs, x));
        return with_sign_of(builder, subtract(builder, half, divide(builder, 0.25, half)), x);
      });
}

// log(1 + excess), or log(2 * size) where working out `excess` would overflow.
Value inverse_hyperbolic(Builder& builder, const Value& size, const Value& excess) {
  const Value far = add(builder, builder.apply(ScalarOp::Log, size), std::numbers::ln2);
  return where(builder, greater(builder, size, kHuge), far, log_one_plus(builder, excess));
}

Value lower_asinh(Call& call) {
  Builder& builder = call.builder;
  const Value size = builder.apply(ScalarOp::Abs, call.input(0));
  const Value squared = square(builder, size);
  const Value root = builder.apply(ScalarOp::Sqrt, add(builder, squared, 1));
  const Value excess = add(builder, size, divide(builder, squared, add(builder, root, 1)));
  return with_sign_of(builder, inverse_hyperbolic(builder, size, excess), call.input(0));
}

Value lower_acosh(Call& call) {
  Builder& builder = call.builder;
  const Value& x = call.input(0);
  const Value above_one = subtract(builder, x, 1);
  const Value root =
      multiply(builder, builder.apply(ScalarOp::Sqrt, above_one), builder.apply(ScalarOp::Sqrt, add(builder, x, 1)));
  return inverse_hyperbolic(builder, x, add(builder, above_one, root));
}

Value lower_atanh(Call& call) {
  Builder& builder = call.builder;
  const Value& x = call.input(0);
  const Value falling = log_one_plus(builder, builder.apply(ScalarOp::Neg, x));
  return multiply(builder, subtract(builder, log_one_plus(builder, x), falling), 0.5);
}

Value lower_expm1(Call& call) { return exp_minus_one(call.builder, call.input(0)); }
// A caller's doubles are rounded to fp32, where one just above -1 would become -1 and give minus infinity.
Value lower_log1p(Call& call) {
  const Value x = call.input(0);
  const auto is_fed_double = [&](const Value& fed) { return fed.tensor == x.tensor && fed.type == DataType::Float64; };
  if (std::ranges::any_of(call.builder.graph().inputs, is_fed_double)) {
    fail("Log1p of a float64 input needs double precision: declare the input as float32");
  }
  return log_one_plus(call.builder, x);
}

Value lower_erf(Call& call) {
  const Value& x = call.input(0);
  if (is_float(x.type)) return call.builder.apply(ScalarOp::Erf, x);
  return call.builder.cast(call.builder.apply(ScalarOp::Erf, call.builder.cast(x, DataType::Float32)), x.type);
}

constexpr Operator kOperators[] = {
    {"Acos", {1}, "", apply_to_one<ScalarOp::Acos>},
    {"Acosh", {1}, "", lower_acosh},
    {"Asin", {1}, "", apply_to_one<ScalarOp::Asin>},
    {"Asinh", {1}, "", lower_asinh},
    {"Atan", {1}, "", apply_to_one<ScalarOp::Atan>},
    {"Atanh", {1}, "", lower_atanh},
    {"Cos", {1}, "", apply_to_one<ScalarOp::Cos>},
    {"Cosh", {1}, "", lower_cosh},
    {"Erf", {1}, "", lower_erf},
    {"Exp", {1}, "", apply_to_one<ScalarOp::Exp>},
    {"Expm1", {1}, "", lower_expm1},
    {"Log", {1}, "", apply_to_one<ScalarOp::Log>},
    {"Log1p", {1}, "", lower_log1p},
    {"Sin", {1}, "", apply_to_one<ScalarOp::Sin>},
    {"Sinh", {1}, "", lower_sinh},
    {"Tan", {1}, "", apply_to_one<ScalarOp::Tan>},
    {"Tanh", {1}, "", apply_to_one<ScalarOp::Tanh>},
};

}  // namespace

Value exp_minus_one(Builder& builder, const Value& x) {
  return by_series_near_zero(
      builder, x,
      [&](const Value& near) {
        const Value sum = polynomial(builder, near, {1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1});
        return multiply(builder, near, sum);
      },
      [&](const Value& far) { return subtract(builder, builder.apply(ScalarOp::Exp, far), 1); });
}

Value log_one_plus(Builder& builder, const Value& x) {
  return by_series_near_zero(
      builder, x,
      [&](const Value& near) {
        // log(1 + x) is 2 * atanh(x / (2 + x)).
        const Value twice = divide(builder, near, add(builder, multiply(builder, near, 0.5), 1));
        const Value sum = polynomial(builder, square(builder, twice), {1.0 / 2304, 1.0 / 448, 1.0 / 80, 1.0 / 12, 1});
        return multiply(builder, twice, sum);
      },
      [&](const Value& far) { return builder.apply(ScalarOp::Log, add(builder, far, 1)); });
}

Operators transcendental_operators() { return kOperators; }

}  // namespace recurra::onnx
