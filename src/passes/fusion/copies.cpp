#include <algorithm>
#include <cstdlib>
#include <utility>

#include "passes/fusion/stages.hpp"
#include "passes/regions.hpp"

namespace recurra::fusion {
namespace {

/// Searching a concatenation for each of its readers would take quadratic time.
constexpr std::size_t kMostPiecesSearched = 64;

/// A Scatter's data and output are whole dense tensors.
bool may_stand_in(const Graph& graph, const Node& node, bool is_first, const Value& value) {
  if (!is_first || !std::holds_alternative<Scatter>(node.primitive)) return true;
  return value.view.is_contiguous() && value.count() == graph.tensor(value).count;
}

/// A copy before a kernel that reads each element many times is there to give it unit strides.
bool loses_unit_stride(const Graph& graph, const Node& node, const Value& before, const Value& after) {
  if (!std::holds_alternative<MatMul>(node.primitive) && before.count() <= graph.tensor(before).count) return false;
  for (int axis = 0; axis < before.rank(); ++axis) {
    if (before.shape()[axis] > 1 && before.view.strides[axis] == 1 && std::abs(after.view.strides[axis]) > 1) {
      return true;
    }
  }
  return false;
}

std::optional<Value> source_of(const Editor& editor, const Value& value) {
  if (editor.writers(value).size() > kMostPiecesSearched) return std::nullopt;
  for (const int position : editor.writers(value)) {
    const Node& copy = editor.node(position);
    if (!std::holds_alternative<Copy>(copy.primitive) || copy.outputs.size() > kMostPiecesSearched) continue;
    if (touches_persistent(editor.graph(), copy)) continue;
    for (std::size_t piece = 0; piece < copy.outputs.size(); ++piece) {
      if (copy.outputs[piece].tensor != value.tensor) continue;
      if (std::optional<Value> source = redirect(value, copy.outputs[piece], copy.inputs[piece])) {
        source->type = value.type;
        return source;
      }
    }
  }
  return std::nullopt;
}

/// `node` with every view of `from`'s tensor moved to `to`.
std::optional<Node> relocated(const Graph& graph, Node node, const Value& from, const Value& to) {
  for (std::vector<Value>* values : {&node.inputs, &node.outputs}) {
    for (Value& value : *values) {
      if (value.tensor != from.tensor) continue;
      std::optional<Value> moved = redirect(value, from, to);
      if (!moved || !may_stand_in(graph, node, &value == values->data(), *moved)) return std::nullopt;
      value = {moved->tensor, value.type, std::move(moved->view)};
    }
  }
  return node;
}

/// Moves the source tensor of a Copy of one piece into its destination.
void sink(Editor& editor, int position) {
  const Value from = editor.node(position).inputs[0];
  const Value to = editor.node(position).outputs[0];
  std::set<int> users = editor.readers(from);
  users.insert(editor.writers(from).begin(), editor.writers(from).end());
  users.erase(position);

  std::vector<std::pair<int, Node>> changes;
  for (const int user : users) {
    std::optional<Node> moved = relocated(editor.graph(), editor.node(user), from, to);
    if (!moved) return;
    if (editor.writers(from).contains(user)) add_origins(moved->origins, editor.node(position).origins);
    changes.emplace_back(user, std::move(*moved));
  }
  editor.remove(position);
  for (auto& [user, node] : changes) editor.replace(user, std::move(node));
}

}  // namespace

void forward_copies(Editor& editor) {
  for (int position = 0; position < editor.size(); ++position) {
    for (std::size_t slot = 0; slot < editor.node(position).inputs.size(); ++slot) {
      const Node& node = editor.node(position);
      if (!node.inputs[slot]) continue;
      std::optional<Value> source = source_of(editor, node.inputs[slot]);
      if (!source || !may_stand_in(editor.graph(), node, slot == 0, *source)) continue;
      if (loses_unit_stride(editor.graph(), node, node.inputs[slot], *source)) continue;
      Node changed = node;
      changed.inputs[slot] = std::move(*source);
      editor.replace(position, std::move(changed));
    }
  }
}

void sink_copies(Editor& editor, const FusionLimits& limits) {
  // Last to first, so that a concatenation inside another finds its final place before its own pieces sink.
  for (int position = editor.size(); position-- > 0;) {
    const Node& copy = editor.node(position);
    if (!std::holds_alternative<Copy>(copy.primitive) || copy.inputs.size() != 1) continue;
    const Value& from = copy.inputs[0];
    if (!editor.is_temporary(from) || !covers_tensor(editor.graph(), from)) continue;
    if (limits.write_in_place || covers_tensor(editor.graph(), copy.outputs[0])) sink(editor, position);
  }
}

}  // namespace recurra::fusion
