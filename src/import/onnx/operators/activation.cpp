#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

constexpr float kSeluAlpha = 1.67326319217681884765625F;
constexpr float kSeluGamma = 1.05070102214813232421875F;

Value lower_relu(Call& call) { return relu(call.builder, call.input(0)); }
Value lower_leaky_relu(Call& call) { return leaky_relu(call.builder, call.input(0), call.number("alpha", 0.01F)); }
Value lower_prelu(Call& call) { return leaky_relu(call.builder, call.input(0), call.input(1)); }
Value lower_elu(Call& call) { return elu(call.builder, call.input(0), call.number("alpha", 1)); }
Value lower_gelu(Call& call) { return gelu(call.builder, call.input(0), call.word("approximate") == "tanh"); }
Value lower_hard_swish(Call& call) { return hard_swish(call.builder, call.input(0)); }
Value lower_softsign(Call& call) { return softsign(call.builder, call.input(0)); }
Value lower_swish(Call& call) { return swish(call.builder, call.input(0), call.number("alpha", 1)); }

Value lower_selu(Call& call) {
  const Value unscaled = elu(call.builder, call.input(0), call.number("alpha", kSeluAlpha));
  return multiply(call.builder, unscaled, call.number("gamma", kSeluGamma));
}

Value lower_celu(Call& call) {
  Builder& builder = call.builder;
  const Value& x = call.input(0);
  const float alpha = call.number("alpha", 1);
  const Value curve = multiply(builder, exp_minus_one(builder, divide(builder, x, alpha)), alpha);
  return where(builder, greater(builder, x, 0), x, curve);
}

Value lower_hard_sigmoid(Call& call) {
  return hard_sigmoid(call.builder, call.input(0), call.number("alpha", 0.2F), call.number("beta", 0.5F));
}

Value lower_thresholded_relu(Call& call) {
  return activate(call.builder, call.input(0), {ActivationKind::ThresholdedRelu, call.number("alpha", 1)});
}

template <ActivationKind kKind>
Value lower_with_alpha_and_beta(Call& call) {
  return activate(call.builder, call.input(0), {kKind, call.number("alpha", 1), call.number("beta", 0)});
}

Value lower_mish(Call& call) {
  return multiply(call.builder, call.input(0),
                  call.builder.apply(ScalarOp::Tanh, apply_to_one<ScalarOp::Softplus>(call)));
}

Value lower_shrink(Call& call) {
  Builder& builder = call.builder;
  const Value x = builder.cast(call.input(0), DataType::Float32);
  const float bound = call.number("lambd", 0.5F);
  const float bias = call.number("bias", 0);
  const Value upper = where(builder, greater(builder, x, bound), subtract(builder, x, bias), 0);
  return builder.cast(where(builder, less(builder, x, -bound), add(builder, x, bias), upper), call.input(0).type);
}

template <SingleLowering kGate>
Value lower_gated_unit(Call& call) {
  expect_shape(call.input(1), call.input(0).shape(), "B");
  return multiply(call.builder, kGate(call), call.input(1));
}

Items lower_dropout(Call& call) {
  const Value& x = call.input(0);
  if (call.read_integer(2, 0) != 0 && (call.item(1).empty() || call.read_number(1) != 0)) {
    fail("Dropout in training mode is not supported");
  }
  return {x, filled(call.builder, call.opset() < 10 ? x.type : DataType::Bool, x.shape(), 1)};
}

constexpr Operator kOperators[] = {
    {"Affine", {1}, "alpha beta", lower_with_alpha_and_beta<ActivationKind::Affine>},
    {"Celu", {1}, "alpha", lower_celu},
    {"Dropout", {1, 3, 2}, "ratio=unused seed=unused is_test=1", lower_dropout},
    {"Elu", {1}, "alpha", lower_elu},
    {"GeGLU", {2}, "approximate=none|tanh", lower_gated_unit<lower_gelu>},
    {"Gelu", {1}, "approximate=none|tanh", lower_gelu},
    {"HardSigmoid", {1}, "alpha beta", lower_hard_sigmoid},
    {"HardSwish", {1}, "", lower_hard_swish},
    {"LeakyRelu", {1}, "alpha", lower_leaky_relu},
    {"Mish", {1}, "", lower_mish},
    {"PRelu", {2}, "", lower_prelu},
    {"Relu", {1}, "", lower_relu},
    {"ScaledTanh", {1}, "alpha beta", lower_with_alpha_and_beta<ActivationKind::ScaledTanh>},
    {"Selu", {1}, "alpha gamma", lower_selu},
    {"Shrink", {1}, "bias lambd", lower_shrink},
    {"Sigmoid", {1}, "", apply_to_one<ScalarOp::Sigmoid>},
    {"Softplus", {1}, "", apply_to_one<ScalarOp::Softplus>},
    {"Softsign", {1}, "", lower_softsign},
    {"SwiGLU", {2}, "alpha", lower_gated_unit<lower_swish>},
    {"Swish", {1}, "alpha", lower_swish},
    {"ThresholdedRelu", {1}, "alpha", lower_thresholded_relu},
    {"com.microsoft.Gelu", {1}, "", lower_gelu},
};

}  // namespace

Value swish(Builder& builder, const Value& x, double alpha) {
  return multiply(builder, x, builder.apply(ScalarOp::Sigmoid, alpha == 1 ? x : multiply(builder, x, alpha)));
}

Operators activation_operators() { return kOperators; }

}  // namespace recurra::onnx
