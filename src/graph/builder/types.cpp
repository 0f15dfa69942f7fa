#include "graph/builder/types.hpp"

#include <algorithm>

#include "graph/constant_values.hpp"
#include "graph/layout.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra {
namespace {

/// Cuts to size 1 the axes along which no operand changes.
void drop_shared_broadcasts(std::vector<Value>& operands) {
  for (int axis = 0; axis < operands[0].rank(); ++axis) {
    if (std::ranges::any_of(operands, [&](const Value& operand) { return operand.view.strides[axis] != 0; })) continue;
    for (Value& operand : operands) operand.view.shape[axis] = 1;
  }
}

/// The operand whose memory order the result follows: the largest, and not a constant if there is a choice.
const Value& leading_operand(const Graph& graph, const std::vector<Value>& operands) {
  const auto weight = [&](const Value& operand) {
    std::int64_t count = 1;
    for (int axis = 0; axis < operand.rank(); ++axis)
      count *= operand.view.strides[axis] != 0 ? operand.shape()[axis] : 1;
    return std::pair(count, !graph.is_constant(operand));
  };
  return *std::ranges::max_element(operands, {}, weight);
}

}  // namespace

IntegerRange range_of(DataType type) {
  switch (type) {
    case DataType::Bool:
      return {0, 1};
    case DataType::Int8:
      return {INT8_MIN, INT8_MAX};
    case DataType::UInt8:
      return {0, UINT8_MAX};
    case DataType::Int16:
      return {INT16_MIN, INT16_MAX};
    case DataType::UInt16:
      return {0, UINT16_MAX};
    case DataType::Int32:
      return {INT32_MIN, INT32_MAX};
    case DataType::UInt32:
      return {0, UINT32_MAX};
    case DataType::UInt64:
      return {0, INT64_MAX};
    default:
      return {INT64_MIN, INT64_MAX};
  }
}

DataType common_type(DataType a, DataType b) {
  if (a == b) return a;
  if (!is_float(a) || !is_float(b)) fail("expected operands of one type, got {} and {}", type_name(a), type_name(b));
  return byte_size(a) > byte_size(b) ? a : b;
}

Value retyped(Value value, DataType type) {
  value.type = type;
  return value;
}

Value map(Recorder& recorder, ScalarOp op, DataType type, const Value& a, const Value& b, const Value& c) {
  const Value* const given[] = {&a, &b, &c};
  const int count = argument_count(op);
  Dims shape = a.shape();
  for (int index = 1; index < count; ++index) {
    if (given[index]->shape() != shape) shape = broadcast_shapes(shape, given[index]->shape());
  }
  if (element_count(shape) == 0) return recorder.zeros(type, shape);

  std::vector<Value> operands;
  operands.reserve(count);
  for (int index = 0; index < count; ++index) operands.push_back(broadcast_to(recorder.resolve(*given[index]), shape));
  drop_shared_broadcasts(operands);
  const Graph& graph = recorder.graph();
  const View& leading = leading_operand(graph, operands).view;
  View result = laid_out(leading.shape, memory_order(leading));

  const bool folds = std::ranges::all_of(operands, [&](const Value& operand) { return graph.is_constant(operand); });
  Expression expression{{}, {count}};
  expression.terms.reserve(count + 1);
  Term last{op, element_of(type)};
  std::vector<Value> inputs;
  for (int index = 0; index < count; ++index) {
    const std::optional<std::int64_t> bits = folds ? std::nullopt : scalar_bits(graph, operands[index]);
    expression.terms.push_back({bits ? ScalarOp::Literal : ScalarOp::Operand,
                                operands[index].element(),
                                {},
                                bits.value_or(std::ssize(inputs))});
    if (!bits) inputs.push_back(std::move(operands[index]));
    last.arguments[index] = index;
  }
  expression.terms.push_back(last);
  return broadcast_to(recorder.emit_one(Map{std::move(expression)}, std::move(inputs), type, std::move(result)), shape);
}

Value wrap(Recorder& recorder, const Value& value) {
  const DataType type = value.type;
  if (is_float(type) || is_stored_as_is(type)) return value;
  const auto with = [&](ScalarOp op, const Value& operand, std::int64_t number) {
    return map(recorder, op, type, operand, recorder.literal(type, number));
  };
  if (type == DataType::Bool) return with(ScalarOp::BitXor, with(ScalarOp::Equal, value, 0), 1);
  const auto [lowest, highest] = range_of(type);
  if (lowest == 0) return with(ScalarOp::BitAnd, value, highest);
  return with(ScalarOp::Add, with(ScalarOp::BitAnd, with(ScalarOp::Sub, value, lowest), highest - lowest), lowest);
}

Value in_signed_order(Recorder& recorder, const Value& value) {
  if (value.type != DataType::UInt64) return value;
  return map(recorder, ScalarOp::BitXor, value.type, value, recorder.literal(value.type, INT64_MIN));
}

}  // namespace recurra
