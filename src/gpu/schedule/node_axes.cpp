#include "gpu/schedule/node_axes.hpp"

#include "graph/views.hpp"

namespace recurra::gpu {

NodeAxes::NodeAxes(const Node& node) : node_(node) {
  const Primitive& primitive = node.primitive;
  if (std::holds_alternative<Copy>(primitive) || std::holds_alternative<Recurrence>(primitive)) return;
  operands_ = node.inputs;
  operands_.insert(operands_.end(), node.outputs.begin(), node.outputs.end());
  free_ = node.outputs[0].rank();
  if (const auto* reduce = std::get_if<Reduce>(&primitive)) {
    folded_ = reduce->reduced_rank;
  } else if (const auto* product = std::get_if<MatMul>(&primitive)) {
    folded_ = product->depth_rank;
  } else if (const auto* scatter = std::get_if<Scatter>(&primitive)) {
    free_ = node.inputs[1].rank();
    operands_.back().view = scatter->target.axes(0, free_);
  } else if (std::holds_alternative<Gather>(primitive)) {
    operands_[0].view = operands_[0].view.axes(0, free_);
  } else if (!std::holds_alternative<Map>(primitive)) {
    free_ = node.inputs[0].rank() - 1;
    folded_ = 1;
  }
}

int NodeAxes::position(std::size_t operand, int axis) const {
  const auto* product = std::get_if<MatMul>(&node_.primitive);
  if (product == nullptr || operand > 1) return axis < operands_[operand].rank() ? axis : -1;
  const int batch = product->batch_rank;
  const int first_column = batch + product->row_rank;
  if (axis < batch) return axis;
  if (axis >= free_) return axis - free_ + (operand == 0 ? first_column : batch);
  if (axis < first_column) return operand == 0 ? axis : -1;
  return operand == 1 ? axis - first_column + batch + folded_ : -1;
}

std::int64_t NodeAxes::size(int axis) const {
  std::size_t operand = 0;
  while (position(operand, axis) < 0) ++operand;
  return operands_[operand].shape()[position(operand, axis)];
}

Node NodeAxes::part(int axis, std::int64_t start, std::int64_t count) const {
  Node node = node_;
  auto* scatter = std::get_if<Scatter>(&node.primitive);
  for (std::size_t k = 0; k < operands_.size(); ++k) {
    const int own_axis = position(k, axis);
    if (own_axis < 0) continue;
    const bool is_input = k < node.inputs.size();
    Value& value = is_input ? node.inputs[k] : node.outputs[k - node.inputs.size()];
    View& view = scatter != nullptr && !is_input ? scatter->target : value.view;
    view = slice({value.tensor, value.type, view}, own_axis, start, count).view;
  }
  return node;
}

std::array<Node, 2> NodeAxes::halves(int axis) const {
  const std::int64_t whole = size(axis);
  // A multiple of four keeps both halves aligned.
  const std::int64_t first = whole > 8 ? round_up(whole / 2, 4) : whole / 2;
  return {part(axis, 0, first), part(axis, first, whole - first)};
}

}  // namespace recurra::gpu
