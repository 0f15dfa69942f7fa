#include "graph/operations/quantization.hpp"

#include "graph/operations/products.hpp"
#include "import/onnx/operators/convolution.hpp"
#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

// A scale or zero point that broadcasts to input 0: one for all, one for each place on an axis, or one for each block.
Value spread_parameter(const Call& call, int index) {
  Builder& builder = call.builder;
  const Value& parameter = call.optional_input(index);
  if (!parameter) return parameter;
  if (parameter.count() == 1) return builder.reshape(parameter, {});
  const Value& x = call.input(0);
  const int axis = normalize_axis(call.integer("axis", 1), x.rank());
  if (call.integer("block_size", 0) == 0)
    return broadcast_to(along_axis(builder, parameter, axis, x.rank()), x.shape());
  const std::int64_t block = call.positive("block_size");
  Dims shape = x.shape();
  shape[axis] = ceil_div(shape[axis], block);
  expect_shape(parameter, shape, "the scale and zero point");
  Dims repeated = shape;
  repeated.insert(repeated.begin() + axis + 1, std::min(block, x.shape()[axis]));
  shape[axis] *= repeated[axis + 1];
  return slice(builder.reshape(broadcast_to(unsqueeze(parameter, axis + 1), repeated), shape), axis, 0,
               x.shape()[axis]);
}

Value lower_quantize(Call& call) {
  Builder& builder = call.builder;
  const Value zero_point = spread_parameter(call, 2);
  const DataType type = zero_point ? zero_point.type : call.type("output_dtype", DataType::UInt8);
  if (is_float(type)) fail("expected an integer type to quantise to, got {}", type_name(type));
  const DataType precision =
      call.type("precision", is_float(call.input(1).type) ? call.input(1).type : DataType::Float32);
  return quantize(builder, builder.cast(call.input(0), precision), builder.cast(spread_parameter(call, 1), precision),
                  zero_point, type);
}

Value lower_dequantize(Call& call) {
  const Value scale = call.builder.cast(spread_parameter(call, 1), call.type("output_dtype", call.input(1).type));
  return dequantize(call.builder, call.input(0), scale, spread_parameter(call, 2));
}

Items lower_dynamic_quantize(Call& call) {
  constexpr double kSteps = 255;
  Builder& builder = call.builder;
  const Value& x = call.input(0);
  const Value lowest = minimum(builder, reduce(builder, Reduction::Min, x, all_axes(x.rank()), /*keep=*/false), 0);
  const Value highest = maximum(builder, reduce(builder, Reduction::Max, x, all_axes(x.rank()), /*keep=*/false), 0);
  const Value width = subtract(builder, highest, lowest);
  const Value scale = where(builder, equal(builder, width, 0), 1, divide(builder, width, kSteps));
  const Value zero_point = quantize(builder, builder.apply(ScalarOp::Neg, lowest), scale, {}, DataType::UInt8);
  return {quantize(builder, x, scale, zero_point, DataType::UInt8), scale, zero_point};
}

// A parameter with one value for all, or one for each place on `axis` of `operand`, ready to broadcast.
Value per_place(const Call& call, int parameter, int operand, std::int64_t axis) {
  const Value& value = call.optional_input(parameter);
  if (!value || value.rank() > 1) return value;
  if (value.count() == 1) return call.builder.reshape(value, {});
  return along_axis(call.builder, value, axis, call.input(operand).rank());
}

// The operand less its zero point. Products are exact in Int32, unless keep_activations_in_float() has left input 0 a
// float.
Value centred(const Call& call, int operand, int zero_point, std::int64_t axis) {
  Builder& builder = call.builder;
  const DataType type = is_float(call.input(0).type) ? call.input(0).type : DataType::Int32;
  const Value values = builder.cast(call.input(operand), type);
  const Value zero = per_place(call, zero_point, operand, axis);
  return zero ? subtract(builder, values, builder.cast(zero, type)) : values;
}

Value lower_matmul_integer(Call& call) {
  return matmul(call.builder, centred(call, 0, 2, -2), centred(call, 1, 3, -1));
}
Value lower_conv_integer(Call& call) { return convolve(call, centred(call, 0, 2, 1), centred(call, 1, 3, 0), {}); }

// The QLinear operators take values, a scale and a zero point for each operand, then a scale and a zero point for the
// result.
Value requantize(const Call& call, const Value& sums, const Value& first_scale, const Value& second_scale) {
  Builder& builder = call.builder;
  const auto real = [&](const Value& value) { return builder.cast(value, DataType::Float32); };
  const Value product = multiply(builder, real(sums), multiply(builder, real(first_scale), real(second_scale)));
  return quantize(builder, product, real(builder.reshape(call.input(6), {})), builder.reshape(call.input(7), {}),
                  call.input(7).type);
}

Value lower_qlinear_matmul(Call& call) {
  const Value sums = matmul(call.builder, centred(call, 0, 2, -2), centred(call, 3, 5, -1));
  return requantize(call, sums, per_place(call, 1, 0, -2), per_place(call, 4, 3, -1));
}

Value lower_qlinear_conv(Call& call) {
  const Value sums = convolve(call, centred(call, 0, 2, 1), centred(call, 3, 5, 0), call.optional_input(8));
  return requantize(call, sums, per_place(call, 1, 0, 1), per_place(call, 4, 3, 1));
}

Value float_product(const Call& call, const Value& a, int scale, int zero_point, int bias) {
  Builder& builder = call.builder;
  const Value product =
      matmul(builder, a, dequantize(builder, call.input(1), call.input(scale), call.optional_input(zero_point)));
  return call.item(bias).empty() ? product : add(builder, product, call.input(bias));
}

Value lower_dynamic_quantize_matmul(Call& call) { return float_product(call, call.input(0), 2, 3, 4); }

Value lower_matmul_integer_to_float(Call& call) {
  return float_product(call, dequantize(call.builder, call.input(0), call.input(2), call.optional_input(4)), 3, 5, 6);
}

constexpr Operator kOperators[] = {
    {"ConvInteger", {2, 4}, kConvolutionAttributes, lower_conv_integer},
    {"DequantizeLinear", {2, 3}, "axis block_size output_dtype=type", lower_dequantize},
    {"DynamicQuantizeLinear", {1, 1, 3}, "", lower_dynamic_quantize},
    {"MatMulInteger", {2, 4}, "", lower_matmul_integer},
    {"QLinearConv", {8, 9}, kConvolutionAttributes, lower_qlinear_conv},
    {"QLinearMatMul", {8}, "", lower_qlinear_matmul},
    {"QuantizeLinear", {2, 3}, "axis block_size output_dtype=type precision=type saturate=unused", lower_quantize},
    {"com.microsoft.DequantizeLinear", {2, 3}, "axis", lower_dequantize},
    {"com.microsoft.DynamicQuantizeMatMul", {3, 5}, "", lower_dynamic_quantize_matmul},
    {"com.microsoft.MatMulIntegerToFloat", {4, 7}, "", lower_matmul_integer_to_float},
    {"com.microsoft.QuantizeLinear", {2, 3}, "axis", lower_quantize},
};

}  // namespace

Operators quantization_operators() { return kOperators; }

}  // namespace recurra::onnx
