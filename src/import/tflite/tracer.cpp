#include "import/tflite/tracer.hpp"

#include <array>

#include "graph/operations/arrangement.hpp"
#include "graph/operations/quantization.hpp"
#include "graph/text.hpp"
#include "import/tflite/operation.hpp"
#include "import/tflite/operators/table.hpp"

namespace recurra::tflite {
namespace {

// Work that touches very many values counts as several operators.
void spend_on(TraceBudget& budget, std::size_t values) {
  constexpr std::size_t kValuesForEachOperator = 32;
  for (std::size_t k = 0; k <= values / kValuesForEachOperator; ++k) budget.spend();
}

std::vector<Value> lower_part(Tracer& tracer, Frame& frame, const Operator& op, int part) {
  Operation operation(tracer, frame, op, part);
  op.lowering->lower(operation);
  if (operation.results.size() != op.outputs.size())
    fail("expected {} outputs, but it has {}", operation.results.size(), op.outputs.size());
  return std::move(operation.results);
}

std::vector<Value> lower(Tracer& tracer, Frame& frame, const Operator& op) {
  if (op.lowering->complex != Complex::EachPart || op.outputs.empty() || !frame.tensor(op.outputs[0]).is_complex()) {
    return lower_part(tracer, frame, op, op.lowering->complex == Complex::EachPart ? 0 : kAbsent);
  }
  std::vector<Value> results = lower_part(tracer, frame, op, 0);
  const std::vector<Value> imaginary = lower_part(tracer, frame, op, 1);
  for (std::size_t k = 0; k < results.size(); ++k)
    results[k] = stack(tracer.builder, std::array{results[k], imaginary[k]}, -1);
  return results;
}

// The scale and the zero point, ready to broadcast to `value`. Both are floats, which leaves no casts to fold.
std::pair<Value, Value> parameters(Builder& builder, const Quantization& quantization, const Value& value) {
  const auto& [scales, zero_points, axis] = quantization;
  const auto shaped = [&, axis = axis](const Value& vector) {
    return vector.count() == 1 ? builder.reshape(vector, {}) : along_axis(builder, vector, axis, value.rank());
  };
  const std::vector<float> zeros(zero_points.begin(), zero_points.end());
  return {shaped(builder.floats(scales, {std::ssize(scales)})), shaped(builder.floats(zeros, {std::ssize(zeros)}))};
}

}  // namespace

std::vector<Value> Tracer::call(int subgraph, std::span<const Value> arguments) {
  const Subgraph& called = program.subgraphs.at(subgraph);
  if (arguments.size() != called.inputs.size())
    fail("subgraph {} takes {} inputs, but got {}", subgraph, called.inputs.size(), arguments.size());
  return call(called, arguments);
}

std::vector<Value> Tracer::call(const Subgraph& called, std::span<const Value> arguments) {
  spend_on(budget, called.tensors.size() + arguments.size() + called.outputs.size() + variables.size());
  Frame frame(*this, called);
  for (std::size_t k = 0; k < arguments.size(); ++k) frame.set(called.inputs[k], arguments[k]);
  for (const Operator& op : called.operators) {
    try {
      spend_on(budget, op.inputs.size() + op.outputs.size());
      builder.set_origin(op.label);
      const std::vector<Value> results = lower(*this, frame, op);
      for (std::size_t k = 0; k < results.size(); ++k) frame.set(op.outputs[k], results[k]);
    } catch (const Error& error) {
      fail("{}: {}", op.label, error.what());
    }
  }
  std::vector<Value> outputs;
  outputs.reserve(called.outputs.size());
  for (const int output : called.outputs) outputs.push_back(frame.get(output));
  return outputs;
}

Value to_real(Builder& builder, const Tensor& tensor, const Value& stored) {
  if (!tensor.quantization) return builder.cast(stored, tensor.stored_type);
  const auto [scale, zero_point] = parameters(builder, tensor.quantization, stored);
  return dequantize(builder, builder.cast(stored, tensor.stored_type), scale, zero_point);
}

Value to_stored(Builder& builder, const Tensor& tensor, const Value& real) {
  if (!tensor.quantization) return builder.cast(real, tensor.stored_type);
  const auto [scale, zero_point] = parameters(builder, tensor.quantization, real);
  return quantize(builder, real, scale, zero_point, tensor.stored_type, Rounding::AwayFromZero);
}

}  // namespace recurra::tflite
