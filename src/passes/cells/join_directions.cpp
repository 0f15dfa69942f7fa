#include <map>

#include "graph/hasher.hpp"
#include "graph/views.hpp"
#include "passes/cells/recurrence_nodes.hpp"
#include "passes/cells/stages.hpp"

namespace recurra::cells {
namespace {

/// Equal for nodes that can be the two directions of a layer.
Digest layer_key(const Node& node, const Cell& cell) {
  Hasher hasher;
  for (const int input : {Recurrence::kX, Recurrence::kLengths}) {
    hasher.add(node.inputs[input].tensor);
    hasher.add(node.inputs[input].view);
  }
  hasher.add(static_cast<std::int64_t>(cell.kind));
  hasher.add(cell.hidden_size);
  hasher.add(cell.output_size());
  for (const bool feature :
       {cell.has_norm(), static_cast<bool>(cell.projection), stack_of(node).idle_rows_keep_state}) {
    hasher.add(feature ? 1 : 0);
  }
  return hasher.digest();
}

/// Each pair has the forward node first.
std::vector<Group> find_pairs(const Graph& graph) {
  std::vector<Group> pairs;
  std::map<std::pair<Digest, bool>, int> unpaired;
  for (int position = 0; position < std::ssize(graph.nodes); ++position) {
    const Node& node = graph.nodes[position];
    const Cell* cell = only_cell(node);
    if (cell == nullptr) continue;
    const Digest key = layer_key(node, *cell);
    const auto other = unpaired.extract({key, !cell->reverse});
    if (other.empty()) {
      unpaired.emplace(std::pair(key, cell->reverse), position);
      continue;
    }
    Group& pair = pairs.emplace_back();
    pair.needs = {node.inputs[Recurrence::kX], node.inputs[Recurrence::kLengths]};
    pair.add(graph, cell->reverse ? other.mapped() : position);
    pair.add(graph, cell->reverse ? position : other.mapped());
    for (const int member : pair.nodes) need_initial_states(pair, graph.nodes[member]);
  }
  return pairs;
}

void build_layer(Rewriter& rewriter, const Graph& graph, const Group& pair) {
  const Node& forward = graph.nodes[pair.nodes[0]];
  const Node& backward = graph.nodes[pair.nodes[1]];
  Recurrence stack = stack_of(forward);
  stack.layers[0].push_back(*only_cell(backward));
  std::vector<CellState> initial;
  append_initial_states(rewriter, forward, initial);
  append_initial_states(rewriter, backward, initial);
  const RecurrenceResult result =
      rewriter.recurrence(pair, std::move(stack), rewriter.current(forward.inputs[Recurrence::kX]),
                          rewriter.current(forward.inputs[Recurrence::kLengths]), initial);
  rewriter.replace(forward.outputs[Recurrence::kY], slice(result.y, 2, 0, 1));
  rewriter.replace(backward.outputs[Recurrence::kY], slice(result.y, 2, 1, 1));
  replace_final_states(rewriter, backward, replace_final_states(rewriter, forward, result.states));
}

}  // namespace

Graph join_directions(Graph graph, TraceHost& host) {
  const std::vector<Group> pairs = find_pairs(graph);
  return rewrite(graph, host, pairs,
                 [&](Rewriter& rewriter, std::size_t pair) { build_layer(rewriter, graph, pairs[pair]); });
}

}  // namespace recurra::cells
