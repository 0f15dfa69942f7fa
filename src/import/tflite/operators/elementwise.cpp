#include <algorithm>
#include <cmath>
#include <numbers>

#include "graph/operations/elementwise.hpp"
#include "graph/operations/reductions.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"
#include "import/tflite/operation.hpp"
#include "import/tflite/operators/table.hpp"

namespace recurra::tflite {
namespace {

template <ScalarOp kOp>
void unary(Operation& op) {
  op.give(op.builder.apply(kOp, op.input(0)));
}

template <Value (*kFunction)(Builder&, const Value&)>
void unary(Operation& op) {
  op.give(kFunction(op.builder, op.input(0)));
}

template <auto kFunction>
void binary(Operation& op) {
  op.give(kFunction(op.builder, op.input(0), op.input(1)));
}

template <ScalarOp kOp>
void bitwise(Operation& op) {
  op.give(op.builder.apply(kOp, op.input(0), op.input(1)));
}

template <ScalarOp kOp, class Options>
void arithmetic(Operation& op) {
  op.give(op.builder.apply(kOp, op.input(0), op.input(1)), op.options<Options>().activation());
}

template <int kLow, int kHigh>
void bounded(Operation& op) {
  op.give(clip(op.builder, op.input(0), kLow, kHigh));
}

// Quantised tensors already hold real values, and an output is cast to its type.
void unchanged(Operation& op) { op.give(op.input(0)); }

// A cast reads and writes the stored integers, whatever they stand for.
void lower_cast(Operation& op) {
  const Value stored = to_stored(op.builder, op.input_tensor(0), op.input(0));
  op.give(op.builder.cast(stored, op.output_tensor().stored_type));
}

void add_all(Operation& op) {
  Value sum = op.input(0);
  for (int k = 1; op.has(k); ++k) sum = add(op.builder, sum, op.input(k));
  op.give(sum);
}

// In SELECT, a vector of conditions chooses whole rows.
void select_rows(Operation& op) {
  Value condition = op.input(0);
  const Value chosen = op.input(1);
  if (condition.rank() == 1) {
    while (condition.rank() < chosen.rank()) condition = unsqueeze(condition, condition.rank());
  }
  op.give(where(op.builder, condition, chosen, op.input(2)));
}

// The sign comes in from the left. Counts are held to the width of the type.
void shift_right(Operation& op) {
  Builder& builder = op.builder;
  const Value x = op.input(0);
  const Value count = clip(builder, op.input(1), 0, static_cast<double>(8 * byte_size(x.type) - 1));
  const auto shifted = [&](const Value& value) { return builder.apply(ScalarOp::ShiftRight, value, count); };
  op.give(where(builder, less(builder, x, 0), bitwise_not(builder, shifted(bitwise_not(builder, x))), shifted(x)));
}

void arc_tangent(Operation& op) {
  Builder& builder = op.builder;
  const Value y = op.input(0);
  const Value x = op.input(1);
  // The reciprocal shows the sign of a zero.
  const auto is_negative = [&](const Value& value) {
    return less(builder, add(builder, value, reciprocal(builder, value)), 0);
  };
  const Value flat = builder.apply(ScalarOp::BitAnd, equal(builder, y, 0), equal(builder, x, 0));
  const Value angle = builder.apply(ScalarOp::Atan, where(builder, flat, y, divide(builder, y, x)));
  const Value half_turn = where(builder, is_negative(y), -std::numbers::pi, builder.scalar(y.type, std::numbers::pi));
  op.give(where(builder, is_negative(x), add(builder, angle, half_turn), angle));
}

// Rounds to a grid whose range is moved so that zero lies on it.
void fake_quantize(Operation& op) {
  Builder& builder = op.builder;
  const auto& options = op.options<file::FakeQuant>();
  if (options.bits() < 2 || options.bits() > 16 || !(options.low() < options.high())) {
    fail("expected 2 to 16 bits and a rising range, got {} bits for {} to {}", options.bits(), options.low(),
         options.high());
  }
  const auto steps = static_cast<float>((1 << options.bits()) - (options.narrow_range() ? 2 : 1));
  const float scale = (options.high() - options.low()) / steps;
  const float zero = std::round(std::clamp(-options.low() / scale, 0.0F, steps));
  const Value above = add(builder, clip(builder, op.input(0), -zero * scale, (steps - zero) * scale), zero * scale);
  op.give(multiply(builder, subtract(builder, round_away(builder, divide(builder, above, scale)), zero), scale));
}

void bucketize(Operation& op) {
  Builder& builder = op.builder;
  const std::vector<float> boundaries = items(op.options<file::Bucketize>().boundaries());
  const Value x = builder.cast(op.input(0), DataType::Float32);
  const Value passed =
      greater_equal(builder, unsqueeze(x, x.rank()), builder.floats(boundaries, {std::ssize(boundaries)}));
  op.give(reduce(builder, Reduction::Sum, builder.cast(passed, DataType::Int32), {-1}, false));
}

}  // namespace

Lowerings elementwise_lowerings() {
  using enum ScalarOp;
  return {
      {"ABS", unary<Abs>},
      {"ADD", arithmetic<Add, file::Add>},
      {"ADD_N", add_all},
      {"ATAN2", arc_tangent},
      {"BITWISE_XOR", bitwise<BitXor>},
      {"BUCKETIZE", bucketize},
      {"CAST", lower_cast},
      {"CEIL", unary<Ceil>},
      {"COS", unary<Cos>},
      {"DEQUANTIZE", unchanged},
      {"DIV", arithmetic<Div, file::Div>},
      {"ELU", [](Operation& op) { op.give(elu(op.builder, op.input(0))); }},
      {"EQUAL", binary<equal>},
      {"EXP", unary<Exp>},
      {"FAKE_QUANT", fake_quantize},
      {"FLOOR", unary<Floor>},
      {"FLOOR_DIV", binary<floor_divide>},
      {"FLOOR_MOD", binary<floor_modulo>},
      {"GELU", [](Operation& op) { op.give(gelu(op.builder, op.input(0), op.options<file::Gelu>().approximate())); }},
      {"GREATER", binary<greater>},
      {"GREATER_EQUAL", binary<greater_equal>},
      {"HARD_SWISH", unary<hard_swish>},
      {"LEAKY_RELU",
       [](Operation& op) { op.give(leaky_relu(op.builder, op.input(0), op.options<file::LeakyRelu>().alpha())); }},
      {"LESS", binary<less>},
      {"LESS_EQUAL", binary<less_equal>},
      {"LOG", unary<Log>},
      {"LOGICAL_AND", bitwise<BitAnd>},
      {"LOGICAL_NOT", unary<logical_not>},
      {"LOGICAL_OR", bitwise<BitOr>},
      {"LOGISTIC", unary<Sigmoid>},
      {"MAXIMUM", binary<maximum>},
      {"MINIMUM", binary<minimum>},
      {"MUL", arithmetic<Mul, file::Mul>},
      {"NEG", unary<Neg>},
      {"NOT_EQUAL", binary<not_equal>},
      {"POW", binary<power>},
      {"PRELU", binary<leaky_relu>},
      {"QUANTIZE", unchanged},
      {"RELU", unary<relu>},
      {"RELU6", bounded<0, 6>},
      {"RELU_0_TO_1", bounded<0, 1>},
      {"RELU_N1_TO_1", bounded<-1, 1>},
      {"RIGHT_SHIFT", shift_right},
      {"ROUND", unary<RoundEven>},
      {"RSQRT", unary<reciprocal_sqrt>},
      {"SELECT", select_rows},
      {"SELECT_V2", [](Operation& op) { op.give(where(op.builder, op.input(0), op.input(1), op.input(2))); }},
      {"SIGN", unary<Sign>},
      {"SIN", unary<Sin>},
      {"SQRT", unary<Sqrt>},
      {"SQUARE", unary<square>},
      {"SQUARED_DIFFERENCE",
       [](Operation& op) { op.give(square(op.builder, subtract(op.builder, op.input(0), op.input(1)))); }},
      {"SUB", arithmetic<Sub, file::Sub>},
      {"TANH", unary<Tanh>},
  };
}

}  // namespace recurra::tflite
