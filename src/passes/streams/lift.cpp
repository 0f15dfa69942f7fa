#include "passes/streams/lift.hpp"

#include <algorithm>
#include <utility>

#include "graph/views.hpp"

namespace recurra::streams {
namespace {

bool is_shared(const Value& value) { return !value || value.view.strides[0] == 0; }

Value first_row(Value value) {
  if (value) value.view = value.view.axes(1, value.rank() - 1);
  return value;
}

/// Gives each tensor among `outputs` a new place, and returns their views there.
std::vector<Value> place_outputs(Assembler& assembler, std::span<const Value> outputs, std::int64_t rows,
                                 std::vector<Rows>& places) {
  for (const Value& output : outputs) {
    if (output) places[output.tensor] = {};
  }
  std::vector<Value> lifted;
  for (const Value& output : outputs) {
    if (output && places[output.tensor].tensor == kNoTensor) {
      places[output.tensor] = assembler.allocate(output.element(), assembler.frame().tensor(output).count, rows);
    }
    lifted.push_back(output ? places[output.tensor].lift(output, rows) : Value{});
  }
  return lifted;
}

/// Streams join the rows where b is shared, as weights are, or else the columns or the batch.
void lift_product(Node& node) {
  auto& product = std::get<MatMul>(node.primitive);
  Value& a = node.inputs[0];
  Value& b = node.inputs[1];
  int axis = product.batch_rank;
  if (is_shared(b)) {
    a = move_axis(a, 0, axis);
    b = first_row(b);
    ++product.row_rank;
  } else if (is_shared(a)) {
    a = first_row(a);
    b = move_axis(b, 0, axis + product.depth_rank);
    axis += product.row_rank;
    ++product.column_rank;
  } else {
    axis = 0;
    ++product.batch_rank;
  }
  for (Value& operand : std::span(node.inputs).subspan(2)) operand = move_axis(operand, 0, axis);
  node.outputs[0] = move_axis(node.outputs[0], 0, axis);
}

void lift_scatter(Assembler& assembler, Node& node) {
  const Value& output = node.outputs[0];
  View& target = std::get<Scatter>(node.primitive).target;
  target = Rows{output.tensor, 0, output.view.strides[0]}.lift(output.type, target, output.shape()[0]).view;
  node.inputs[0] = assembler.dense_copy(node.inputs[0]);  // fuse() drops the copy if it was dense and whole.
}

/// A Recurrence's operand with its rows beside the axis that they join, and its shape once they have.
struct Folded {
  Value value;
  Dims shape;
};

/// [rows, batch, ...] -> [rows * batch, ...].
Folded fold_state(const Value& value) {
  Dims shape(value.shape().begin() + 1, value.shape().end());
  shape[0] *= value.shape()[0];
  return {value, shape};
}

/// [frames * rows, steps, batch, ...] -> [frames * steps, rows * batch, ...].
Folded fold_sequence(const Value& value, std::int64_t frames, std::int64_t rows) {
  Dims shape(value.shape().begin() + 1, value.shape().end());
  shape[0] *= frames;
  shape[1] *= rows;
  return {move_axis(split_axis(value, 0, {frames, rows}), 1, 2), shape};
}

std::optional<Value> reshaped(const Value& value, const Dims& shape) {
  if (value.count() == 0) return Value{value.tensor, value.type, View::dense(shape)};
  const std::optional<View> view = value.view.reshaped(shape);
  return view ? std::optional(Value{value.tensor, value.type, *view}) : std::nullopt;
}

}  // namespace

std::vector<Value> lift_inputs(const Node& node, const std::vector<Rows>& places, std::int64_t rows) {
  std::vector<Value> inputs;
  inputs.reserve(node.inputs.size());
  for (const Value& input : node.inputs) inputs.push_back(input ? places[input.tensor].lift(input, rows) : Value{});
  return inputs;
}

void lift_node(Assembler& assembler, const Node& node, std::vector<Value> inputs, std::int64_t rows,
               std::vector<Rows>& places) {
  const bool runs_once = std::ranges::all_of(inputs, is_shared);
  if (!runs_once && std::holds_alternative<Recurrence>(node.primitive)) {
    return lift_recurrence(assembler, node, std::move(inputs), 1, rows, places);
  }
  Node lifted{node.primitive, std::move(inputs), place_outputs(assembler, node.outputs, runs_once ? 1 : rows, places),
              node.origins};
  if (runs_once) {
    for (Value& input : lifted.inputs) input = first_row(input);
    for (Value& output : lifted.outputs) output = first_row(output);
    for (const Value& output : node.outputs) {
      if (output) places[output.tensor].stride = 0;
    }
  } else if (std::holds_alternative<MatMul>(node.primitive)) {
    lift_product(lifted);
  } else if (std::holds_alternative<Scatter>(node.primitive)) {
    lift_scatter(assembler, lifted);
  }
  assembler.add(std::move(lifted));
}

void lift_recurrence(Assembler& assembler, const Node& node, std::vector<Value> inputs, std::int64_t frames,
                     std::int64_t rows, std::vector<Rows>& places) {
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    if (!inputs[slot]) continue;
    const auto [value, shape] =
        slot == Recurrence::kX ? fold_sequence(inputs[slot], frames, rows) : fold_state(inputs[slot]);
    const std::optional<Value> direct = reshaped(value, shape);
    inputs[slot] = direct ? *direct : Value{assembler.dense_copy(value).tensor, value.type, View::dense(shape)};
  }

  std::vector<Value> outputs = place_outputs(assembler, std::span(node.outputs).first(1), frames * rows, places);
  const std::vector<Value> states = place_outputs(assembler, std::span(node.outputs).subspan(1), rows, places);
  outputs.insert(outputs.end(), states.begin(), states.end());
  std::vector<std::pair<Value, Value>> copies;
  for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
    if (!outputs[slot]) continue;
    const auto [value, shape] =
        slot == Recurrence::kY ? fold_sequence(outputs[slot], frames, rows) : fold_state(outputs[slot]);
    const std::optional<Value> direct = reshaped(value, shape);
    outputs[slot] = direct ? *direct : assembler.temporary(value.type, shape);
    if (!direct) copies.emplace_back(Value{outputs[slot].tensor, value.type, View::dense(value.shape())}, value);
  }
  assembler.add({node.primitive, std::move(inputs), std::move(outputs), node.origins});
  for (auto& [from, to] : copies) assembler.copy(std::move(from), std::move(to));
}

Graph step_graph(const Graph& frame, std::span<const StateLink> links, std::int64_t rows, std::int64_t slots) {
  Assembler assembler(frame, links, 1, rows, slots);
  std::vector<Rows>& places = assembler.places();
  for (std::size_t link = 0; link < links.size(); ++link) {
    places[frame.inputs[links[link].input].tensor] = assembler.load_state(link);
  }
  for (const Node& node : frame.nodes) lift_node(assembler, node, lift_inputs(node, places, rows), rows, places);
  for (std::size_t link = 0; link < links.size(); ++link) {
    if (const auto output = links[link].output) assembler.store_state(link, places[frame.outputs[*output].tensor]);
  }
  return std::move(assembler).finish();
}

}  // namespace recurra::streams
