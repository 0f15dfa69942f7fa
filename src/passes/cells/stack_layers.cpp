#include <algorithm>

#include "graph/prune.hpp"
#include "passes/cells/links.hpp"
#include "passes/cells/recurrence_nodes.hpp"
#include "passes/cells/stages.hpp"

namespace recurra::cells {
namespace {

/// The y of `lower` as the input of a layer above it, if it has that shape. Else absent.
Value as_input(const Node& lower, const Dims& shape) {
  const Value& y = lower.outputs[Recurrence::kY];
  if (!y || y.shape()[0] != shape[0] || y.shape()[1] != shape[1]) return {};
  const std::optional<View> side_by_side = y.view.reshaped(shape);
  return side_by_side ? Value{y.tensor, y.type, *side_by_side} : Value{};
}

/// If `x` is a copy of another layer's y, in any layout and any number of pieces: that y. Else absent.
Value copied_output(const Links& links, const Value& x) {
  const Node* copy = links.written_by<Copy>(x);
  const Node* lower = copy != nullptr && links.is_whole(x) ? links.written_by<Recurrence>(copy->inputs[0]) : nullptr;
  Value y = lower != nullptr ? as_input(*lower, x.shape()) : Value{};
  for (std::size_t piece = 0; y && piece < copy->inputs.size(); ++piece) {
    const std::optional<View> expected = rebase(copy->outputs[piece].view, x.view, y.view);
    if (!expected || !same_elements(copy->inputs[piece], {y.tensor, y.type, *expected})) return {};
  }
  return y;
}

Graph bypass_copies(Graph graph) {
  const Links links(graph);
  bool changed = false;
  for (Node& node : graph.nodes) {
    if (!std::holds_alternative<Recurrence>(node.primitive)) continue;
    if (Value y = copied_output(links, node.inputs[Recurrence::kX])) {
      node.inputs[Recurrence::kX] = std::move(y);
      changed = true;
    }
  }
  return changed ? prune(std::move(graph)) : std::move(graph);
}

int top_cells(const Node& node) { return static_cast<int>(stack_of(node).layers.back().size()); }

bool is_in_last_output(const Node& node, const Value& reader) {
  for (int cell = 0; cell < top_cells(node); ++cell) {
    const Value last = last_output(node, cell);
    if (last && rebase(reader.view, last.view, last.view)) return true;
  }
  return false;
}

/// Whether the final states can serve every use of the node's y but `exempt`.
bool needs_only_last_output(const Links& links, const Node& node, const Value* exempt) {
  const Value& y = node.outputs[Recurrence::kY];
  const auto are_served = [&](const std::vector<Value>& uses) {
    return std::ranges::all_of(uses, [&](const Value& use) {
      return use.tensor != y.tensor || &use == exempt || is_in_last_output(node, use);
    });
  };
  return are_served(links.graph().outputs) && std::ranges::all_of(links.readers(y), [&](int reader) {
           return are_served(links.graph().nodes[reader].inputs);
         });
}

bool starts_from_state(const Node& node) { return static_cast<bool>(node.inputs[Recurrence::initial_h(0)]); }

bool can_stack(const Links& links, const Node& lower, const Node& upper) {
  const Value& x = upper.inputs[Recurrence::kX];
  // A layer that carries state from call to call can take many frames at once, but not beside one that does not.
  return same_elements(x, as_input(lower, x.shape())) &&
         same_elements(lower.inputs[Recurrence::kLengths], upper.inputs[Recurrence::kLengths]) &&
         stack_of(lower).layers[0][0].kind == stack_of(upper).layers[0][0].kind &&
         stack_of(lower).idle_rows_keep_state == stack_of(upper).idle_rows_keep_state &&
         starts_from_state(lower) == starts_from_state(upper) && needs_only_last_output(links, lower, &x);
}

struct Stacks {
  std::vector<Group> groups;
  std::vector<bool> keeps_y;
};

Stacks find_stacks(const Graph& graph) {
  const Links links(graph);
  std::vector<Group> groups;
  std::vector<int> group_topped_by(graph.nodes.size(), -1);
  for (int position = 0; position < std::ssize(graph.nodes); ++position) {
    const Node& node = graph.nodes[position];
    if (!std::holds_alternative<Recurrence>(node.primitive)) continue;
    const int lower = links.writer(node.inputs[Recurrence::kX]);
    int& group = group_topped_by[position];
    if (lower >= 0 && group_topped_by[lower] >= 0 && can_stack(links, graph.nodes[lower], node)) {
      std::swap(group, group_topped_by[lower]);
    } else {
      group = static_cast<int>(groups.size());
      groups.emplace_back().needs = {node.inputs[Recurrence::kX], node.inputs[Recurrence::kLengths]};
    }
    groups[group].add(graph, position);
    need_initial_states(groups[group], node);
  }

  Stacks stacks;
  for (Group& group : groups) {
    const Node& top = graph.nodes[group.nodes.back()];
    const Value& y = top.outputs[Recurrence::kY];
    const bool drops_y = y && y.shape()[0] > 1 && needs_only_last_output(links, top, nullptr);
    if (group.nodes.size() == 1 && !drops_y) continue;
    stacks.groups.push_back(std::move(group));
    stacks.keeps_y.push_back(!drops_y);
  }
  return stacks;
}

void build_stack(Rewriter& rewriter, const Graph& graph, const Group& group, bool keeps_y) {
  const Node& bottom = graph.nodes[group.nodes.front()];
  Recurrence stack{{}, stack_of(bottom).idle_rows_keep_state};
  std::vector<CellState> initial;
  for (const int position : group.nodes) {
    const auto& layers = stack_of(graph.nodes[position]).layers;
    stack.layers.insert(stack.layers.end(), layers.begin(), layers.end());
    append_initial_states(rewriter, graph.nodes[position], initial);
  }
  const RecurrenceResult result =
      rewriter.recurrence(group, std::move(stack), rewriter.current(bottom.inputs[Recurrence::kX]),
                          rewriter.current(bottom.inputs[Recurrence::kLengths]), initial);

  std::span<const CellState> states = result.states;
  for (const int position : group.nodes) {
    const Node& node = graph.nodes[position];
    states = replace_final_states(rewriter, node, states);
    if (keeps_y && position == group.nodes.back()) {
      rewriter.replace(node.outputs[Recurrence::kY], result.y);
      continue;
    }
    const std::size_t first_top = result.states.size() - states.size() - top_cells(node);
    for (int cell = 0; cell < top_cells(node); ++cell) {
      rewriter.replace(last_output(node, cell), result.states[first_top + cell].h);
    }
  }
}

}  // namespace

Graph stack_layers(Graph graph, TraceHost& host) {
  graph = bypass_copies(std::move(graph));
  const Stacks stacks = find_stacks(graph);
  return rewrite(graph, host, stacks.groups, [&](Rewriter& rewriter, std::size_t index) {
    build_stack(rewriter, graph, stacks.groups[index], stacks.keeps_y[index]);
  });
}

}  // namespace recurra::cells
