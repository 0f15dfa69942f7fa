#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

template <Value (*kOperation)(Builder&, const Value&)>
Value operate_on_one(Call& call) {
  return kOperation(call.builder, call.input(0));
}

template <Value (*kOperation)(Builder&, const Argument&, const Argument&)>
Value operate_on_two(Call& call) {
  return kOperation(call.builder, call.input(0), call.input(1));
}

template <ScalarOp kOp>
Value apply_to_all(Call& call) {
  Value result = call.input(0);
  for (int k = 1; k < call.input_count(); ++k) result = call.builder.apply(kOp, result, call.input(k));
  return result;
}

Value lower_mean(Call& call) { return divide(call.builder, apply_to_all<ScalarOp::Add>(call), call.input_count()); }

Value lower_pow(Call& call) { return power(call.builder, call.input(0), call.input(1)); }

Value lower_mod(Call& call) {
  if (call.flag("fmod")) return apply_to_two<ScalarOp::Remainder>(call);
  return floor_modulo(call.builder, call.input(0), call.input(1));
}

Value lower_bit_shift(Call& call) {
  Builder& builder = call.builder;
  if (call.word("direction") == "LEFT") return apply_to_two<ScalarOp::ShiftLeft>(call);
  if (!call.has("direction")) fail("expected the attribute direction");
  // Inverting a negative number before and after a logical shift brings ones in.
  const Value& x = call.input(0);
  const Value sign = where(builder, less(builder, x, 0), bitwise_not(builder, builder.scalar(x.type, 0)), 0);
  const Value shifted = builder.apply(ScalarOp::ShiftRight, builder.apply(ScalarOp::BitXor, x, sign), call.input(1));
  return builder.apply(ScalarOp::BitXor, shifted, sign);
}

Value lower_is_inf(Call& call) {
  return is_infinite(call.builder, call.input(0), call.flag("detect_positive", true),
                     call.flag("detect_negative", true));
}

Value lower_where(Call& call) { return where(call.builder, call.input(0), call.input(1), call.input(2)); }

Value lower_cast(Call& call) {
  if (call.integer("to") == 0) fail("expected a type for the attribute to");
  return call.builder.cast(call.input(0), call.type("to", DataType::Float32));
}

Value lower_cast_like(Call& call) { return call.builder.cast(call.input(0), call.input(1).type); }

Value lower_clip(Call& call) {
  const auto bound = [&](std::string_view name, int index) {
    return call.has(name) ? Argument(call.number(name)) : Argument(call.optional_input(index));
  };
  return clip(call.builder, call.input(0), bound("min", 1), bound("max", 2));
}

constexpr Operator kOperators[] = {
    {"Abs", {1}, "", apply_to_one<ScalarOp::Abs>},
    {"Add", {2}, "", apply_to_two<ScalarOp::Add>},
    {"And", {2}, "", apply_to_two<ScalarOp::BitAnd>},
    {"BitShift", {2}, "direction=LEFT|RIGHT", lower_bit_shift},
    {"BitwiseAnd", {2}, "", apply_to_two<ScalarOp::BitAnd>},
    {"BitwiseNot", {1}, "", operate_on_one<bitwise_not>},
    {"BitwiseOr", {2}, "", apply_to_two<ScalarOp::BitOr>},
    {"BitwiseXor", {2}, "", apply_to_two<ScalarOp::BitXor>},
    // Saturation and rounding concern only the 8-bit floats.
    {"Cast", {1}, "to=type saturate=unused round_mode=unused", lower_cast},
    {"CastLike", {2}, "saturate=unused round_mode=unused", lower_cast_like},
    {"Ceil", {1}, "", apply_to_one<ScalarOp::Ceil>},
    {"Clip", {1, 3}, "min max", lower_clip},
    {"Div", {2}, "", apply_to_two<ScalarOp::Div>},
    {"Equal", {2}, "", apply_to_two<ScalarOp::Equal>},
    {"Floor", {1}, "", apply_to_one<ScalarOp::Floor>},
    {"Greater", {2}, "", operate_on_two<greater>},
    {"GreaterOrEqual", {2}, "", operate_on_two<greater_equal>},
    {"IsInf", {1}, "detect_negative detect_positive", lower_is_inf},
    {"IsNaN", {1}, "", operate_on_one<is_nan>},
    {"Less", {2}, "", apply_to_two<ScalarOp::Less>},
    {"LessOrEqual", {2}, "", apply_to_two<ScalarOp::LessEqual>},
    {"Max", {1, kAny}, "", apply_to_all<ScalarOp::Max>},
    {"Mean", {1, kAny}, "", lower_mean},
    {"Min", {1, kAny}, "", apply_to_all<ScalarOp::Min>},
    {"Mod", {2}, "fmod", lower_mod},
    {"Mul", {2}, "", apply_to_two<ScalarOp::Mul>},
    {"Neg", {1}, "", apply_to_one<ScalarOp::Neg>},
    {"Not", {1}, "", operate_on_one<logical_not>},
    {"Or", {2}, "", apply_to_two<ScalarOp::BitOr>},
    {"Pow", {2}, "", lower_pow},
    {"Reciprocal", {1}, "", operate_on_one<reciprocal>},
    {"Round", {1}, "", apply_to_one<ScalarOp::RoundEven>},
    {"Sign", {1}, "", apply_to_one<ScalarOp::Sign>},
    {"Sqrt", {1}, "", apply_to_one<ScalarOp::Sqrt>},
    {"Sub", {2}, "", apply_to_two<ScalarOp::Sub>},
    {"Sum", {1, kAny}, "", apply_to_all<ScalarOp::Add>},
    {"Where", {3}, "", lower_where},
    {"Xor", {2}, "", apply_to_two<ScalarOp::BitXor>},
};

}  // namespace

Operators arithmetic_operators() { return kOperators; }

}  // namespace recurra::onnx
