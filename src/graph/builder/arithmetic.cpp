// The Builder's elementwise arithmetic and conversions.

#include "graph/builder/types.hpp"
#include "graph/constant_values.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra {
namespace {

bool is_comparison(ScalarOp op) { return op >= ScalarOp::Equal && op <= ScalarOp::LessEqual; }
bool is_bitwise(ScalarOp op) { return op >= ScalarOp::BitAnd && op <= ScalarOp::ShiftRight; }
bool is_rounding(ScalarOp op) { return op >= ScalarOp::Floor && op <= ScalarOp::RoundEven; }
bool needs_float(ScalarOp op) { return op >= ScalarOp::Floor && op <= ScalarOp::Erf; }

bool may_overflow(ScalarOp op) {
  return op == ScalarOp::Neg || op == ScalarOp::Abs || (op >= ScalarOp::Add && op <= ScalarOp::Div) ||
         op == ScalarOp::Pow || op == ScalarOp::ShiftLeft || op == ScalarOp::ShiftRight;
}

bool is_scalar(Recorder& recorder, const Value& value, double number) {
  const Value source = recorder.resolve(value);
  return scalar_bits(recorder.graph(), source) && is_filled_with(recorder.graph(), source, number);
}

/// The operand that a binary op passes on bit for bit, if any. For floats x + 0 is not one: it changes -0.
const Value* unchanged_operand(Recorder& recorder, ScalarOp op, const Value& a, const Value& b) {
  const bool commutes = op == ScalarOp::Mul || op == ScalarOp::Add || op == ScalarOp::BitOr || op == ScalarOp::BitAnd;
  if (op == ScalarOp::Sub) return scalar_bits(recorder.graph(), recorder.resolve(b)) == 0 ? &a : nullptr;
  double neutral = 0;
  if (op == ScalarOp::Mul || op == ScalarOp::Div || op == ScalarOp::Pow ||
      (op == ScalarOp::BitAnd && a.type == DataType::Bool)) {
    neutral = 1;
  } else if (is_float(a.type) || (op != ScalarOp::Add && op != ScalarOp::BitOr)) {
    return nullptr;
  }
  if (is_scalar(recorder, b, neutral)) return &a;
  return commutes && is_scalar(recorder, a, neutral) ? &b : nullptr;
}

/// The ops whose result on UInt64 differs from that on the signed element.
class Unsigned64 {
 public:
  explicit Unsigned64(Recorder& recorder) : recorder_(recorder) {}

  /// Absent for the other ops.
  Value apply(ScalarOp op, const Value& a, const Value& b) {
    switch (op) {
      case ScalarOp::Less:
      case ScalarOp::LessEqual:
        return compare(op, a, b);
      case ScalarOp::Min:
        return with(ScalarOp::Select, compare(ScalarOp::Less, a, b), a, b);
      case ScalarOp::Max:
        return with(ScalarOp::Select, compare(ScalarOp::Less, a, b), b, a);
      case ScalarOp::Sign:
        return with(ScalarOp::Abs, with(ScalarOp::Sign, a));
      case ScalarOp::Div:
        return unless_zero(b, quotient(a, b));
      case ScalarOp::Remainder:
        return unless_zero(b, rest(a, b, quotient(a, b)));
      default:
        return {};
    }
  }

  Value to_float(const Value& a) {
    // The lowest bit is kept in the half, so that it still breaks ties.
    const Value half =
        with(ScalarOp::BitOr, with(ScalarOp::ShiftRight, a, number(1)), with(ScalarOp::BitAnd, a, number(1)));
    const Value converted = map(recorder_, ScalarOp::Convert, DataType::Float32, half);
    return map(recorder_, ScalarOp::Select, DataType::Float32, is_high(a),
               map(recorder_, ScalarOp::Add, DataType::Float32, converted, converted),
               map(recorder_, ScalarOp::Convert, DataType::Float32, a));
  }

  Value from_float(const Value& a, const Value& two_to_63) {
    const Value excess = with(ScalarOp::Convert, map(recorder_, ScalarOp::Sub, a.type, a, two_to_63));
    return with(ScalarOp::Select, map(recorder_, ScalarOp::Less, DataType::Bool, a, two_to_63),
                with(ScalarOp::Convert, a), in_signed_order(recorder_, excess));
  }

 private:
  Value with(ScalarOp op, const Value& a, const Value& b = {}, const Value& c = {}) {
    return map(recorder_, op, DataType::UInt64, a, b, c);
  }
  Value number(std::int64_t bits) { return recorder_.literal(DataType::UInt64, bits); }
  Value is_high(const Value& a) { return map(recorder_, ScalarOp::Less, DataType::Bool, a, number(0)); }
  Value compare(ScalarOp op, const Value& a, const Value& b) {
    return map(recorder_, op, DataType::Bool, in_signed_order(recorder_, a), in_signed_order(recorder_, b));
  }
  Value unless_zero(const Value& b, const Value& result) {
    return with(ScalarOp::Select, map(recorder_, ScalarOp::Equal, DataType::Bool, b, number(0)), number(0), result);
  }
  Value rest(const Value& a, const Value& b, const Value& times) {
    return with(ScalarOp::Sub, a, with(ScalarOp::Mul, times, b));
  }
  /// Half of `a` divides as a signed number, and twice that quotient is at most one short.
  Value quotient(const Value& a, const Value& b) {
    const Value halved = with(ScalarOp::Div, with(ScalarOp::ShiftRight, a, number(1)), b);
    const Value guess = with(ScalarOp::Select, is_high(b), number(0), with(ScalarOp::Add, halved, halved));
    return with(ScalarOp::Add, guess, with(ScalarOp::Convert, compare(ScalarOp::LessEqual, b, rest(a, b, guess))));
  }

  Recorder& recorder_;
};

Value apply_to_integers(Recorder& recorder, ScalarOp op, const Value& a, const Value& b) {
  const DataType type = a.type;
  const auto [lowest, highest] = range_of(type);
  if (op == ScalarOp::Abs && lowest == 0) return a;
  if (type == DataType::UInt64) {
    if (Value result = Unsigned64(recorder).apply(op, a, b)) return result;
  }
  if (is_comparison(op)) return map(recorder, op, DataType::Bool, a, b);
  Value first = a;
  if (op == ScalarOp::ShiftRight && lowest < 0 && !is_stored_as_is(type)) {
    first = map(recorder, ScalarOp::BitAnd, type, a, recorder.literal(type, highest - lowest));
  }
  const Value result = map(recorder, op, type, first, b);
  return may_overflow(op) ? wrap(recorder, result) : result;
}

}  // namespace

Value Builder::apply(ScalarOp op, const Value& a, const Value& b, const Value& c) {
  const int count = argument_count(op);
  if (count == 0 || op == ScalarOp::Convert) fail("{} is not an operation on values", op_name(op));
  if (!a || (count > 1 && !b) || (count > 2 && !c)) fail("{} needs {} inputs, and one is absent", op_name(op), count);

  if (op == ScalarOp::Select) {
    const DataType type = common_type(b.type, c.type);
    const Value condition = state_->resolve(cast(a, DataType::Bool));
    for (const bool outcome : {true, false}) {
      if (!is_filled_with(graph(), condition, outcome ? 1 : 0)) continue;
      const Dims shape = broadcast_shapes(a.shape(), broadcast_shapes(b.shape(), c.shape()));
      return broadcast_to(retyped(outcome ? b : c, type), shape);
    }
    return map(*state_, op, type, condition, b, c);
  }

  const DataType type = count == 1 ? a.type : common_type(a.type, b.type);
  if (is_bitwise(op) && is_float(type)) fail("{} needs integers, got {}", op_name(op), type_name(type));
  if (count == 2) {
    if (const Value* same = unchanged_operand(*state_, op, a, b)) {
      return broadcast_to(retyped(*same, type), broadcast_shapes(a.shape(), b.shape()));
    }
    if (op == ScalarOp::Pow && is_scalar(*state_, b, 2)) {
      return broadcast_to(apply(ScalarOp::Mul, a, a), broadcast_shapes(a.shape(), b.shape()));
    }
  }
  if (is_float(type)) return map(*state_, op, is_comparison(op) ? DataType::Bool : type, a, b);
  if (is_rounding(op)) return a;
  if (needs_float(op)) return cast(apply(op, cast(a, DataType::Float32)), type);
  return apply_to_integers(*state_, op, a, b);
}

Value Builder::cast(const Value& value, DataType type) {
  if (!value) fail("a required input is absent");
  if (value.type == type) return value;
  if (type == DataType::Bool) {
    const Value is_zero = map(*state_, ScalarOp::Equal, type, value, state_->literal(value.type, 0));
    return map(*state_, ScalarOp::BitXor, type, is_zero, state_->literal(type, 1));
  }

  Value result = value;
  if (value.type == DataType::UInt64 && is_float(type)) {
    result = Unsigned64(*state_).to_float(value);
  } else if (is_float(value.type) && type == DataType::UInt64) {
    result = Unsigned64(*state_).from_float(value, scalar(value.type, 0x1p63));
  } else if (value.element() != element_of(type)) {
    result = map(*state_, ScalarOp::Convert, type, value);
  }
  result.type = type;
  if (type == DataType::Float16) return map(*state_, ScalarOp::RoundToHalf, type, result);
  const bool fits = !is_float(value.type) && range_of(value.type).lowest >= range_of(type).lowest &&
                    range_of(value.type).highest <= range_of(type).highest;
  return fits ? result : wrap(*state_, result);
}

}  // namespace recurra
