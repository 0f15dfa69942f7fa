#include "import/tflite/operation.hpp"

#include <cmath>

#include "graph/operations/elementwise.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra::tflite {
namespace {

// A converter may drop a Relu or a Relu6 when saturating to the output's integers does the same.
file::Fused implied_activation(const Tensor& output) {
  const bool is_signed = output.stored_type == DataType::Int8;
  const Quantization& quantization = output.quantization;
  if (quantization.scales.size() != 1 || (!is_signed && output.stored_type != DataType::UInt8))
    return file::Fused::NONE;
  if (quantization.zero_points[0] != (is_signed ? -128 : 0)) return file::Fused::NONE;
  return std::abs(quantization.scales[0] * 255 - 6) < 1e-3F ? file::Fused::RELU6 : file::Fused::RELU;
}

}  // namespace

Frame::Frame(Tracer& tracer, const Subgraph& subgraph)
    : tracer_(tracer), subgraph_(subgraph), values_(subgraph.tensors.size()) {}

Value Frame::get(int index) {
  const Tensor& wanted = tensor(index);
  if (wanted.variable != kAbsent) return tracer_.variables[wanted.variable];
  if (!values_[index]) values_[index] = tracer_.builder.constant(wanted.type(), wanted.shape, wanted.constant);
  return values_[index];
}

void Frame::set(int index, const Value& value) {
  const Tensor& target = tensor(index);
  Builder& builder = tracer_.builder;
  if (target.is_complex() && (value.rank() == 0 || value.shape().back() != 2))
    fail("tensor '{}' is complex, but got real values", target.name);
  const Value converted = is_float(value.type) ? builder.cast(value, target.type()) : to_real(builder, target, value);
  if (target.variable == kAbsent) {
    values_[index] = converted;
  } else {
    tracer_.variables[target.variable] = builder.reshape(converted, target.shape);
  }
}

const Tensor& Operation::input_tensor(int input) const {
  if (!has(input)) fail("input {} is missing", input);
  return frame_.tensor(source.inputs[input]);
}

const Tensor& Operation::output_tensor() const {
  if (source.outputs.empty()) fail("the output is missing");
  return frame_.tensor(source.outputs[0]);
}

Value Operation::input(int input) const {
  const bool is_complex = input_tensor(input).is_complex();
  const Value value = frame_.get(source.inputs[input]);
  return is_complex && part_ != kAbsent ? select(value, -1, part_) : value;
}

Value Operation::input(int input, int rank) const {
  Value value = this->input(input);
  if (value.rank() != rank) fail("input {} must have {} axes, but has shape {}", input, rank, to_string(value.shape()));
  return value;
}

std::vector<Value> Operation::inputs() const {
  std::vector<Value> values;
  values.reserve(source.inputs.size());
  for (int k = 0; k < std::ssize(source.inputs); ++k) values.push_back(input(k));
  return values;
}

Dims Operation::integers(int input, std::int64_t count) const {
  const Value value = this->input(input);
  if (value.count() != count)
    fail("input {} must have {} elements, but has shape {}", input, count, to_string(value.shape()));
  return builder.read_integers(value);
}

void Operation::give(const Value& value, file::Fused activation) {
  if (activation == file::Fused::NONE) activation = implied_activation(output_tensor());
  give(activation == file::Fused::NONE ? value : activate(builder, value, to_activation(activation)));
}

void Operation::update(int input, const Value& value) {
  if (input_tensor(input).variable != kAbsent) frame_.set(source.inputs[input], value);
}

Activation to_activation(file::Fused activation) {
  switch (activation) {
    case file::Fused::NONE:
      return {ActivationKind::Affine, 1, 0};
    case file::Fused::RELU:
      return {ActivationKind::Relu};
    case file::Fused::RELU_N1_TO_1:
      return {ActivationKind::Clip, -1, 1};
    case file::Fused::RELU6:
      return {ActivationKind::Clip, 0, 6};
    case file::Fused::TANH:
      return {ActivationKind::Tanh};
    default:
      fail("fused activation {} {} is not supported", static_cast<int>(activation), file::EnumNameFused(activation));
  }
}

}  // namespace recurra::tflite
