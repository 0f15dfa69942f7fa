#include "graph/views.hpp"
#include "passes/cells/links.hpp"
#include "passes/cells/recurrence_nodes.hpp"
#include "passes/cells/stages.hpp"

namespace recurra::cells {
namespace {

constexpr int kH = Recurrence::initial_h(0);
constexpr int kC = Recurrence::initial_c(0);

bool is_link(const Node& node) {
  const Cell* cell = only_cell(node);
  return cell != nullptr && !cell->reverse && !node.inputs[Recurrence::kLengths];
}

/// Whether `next` starts from the state that `previous` ends in, with the same cell, and nothing else needs that c.
bool continues(const Links& links, const Node& previous, const Node& next) {
  const Value& h = next.inputs[kH];
  const Value& c = next.inputs[kC];
  if (!same_elements(h, previous.outputs[Recurrence::final_h(0)]) && !same_elements(h, last_output(previous, 0))) {
    return false;
  }
  if (only_cell(next)->kind == CellKind::Lstm &&
      !(c && same_elements(c, previous.outputs[Recurrence::final_c(0)]) && links.has_one_use(c))) {
    return false;
  }
  return only_cell(previous)->digest() == only_cell(next)->digest();
}

std::vector<Group> find_chains(const Graph& graph) {
  const Links links(graph);
  std::vector<Group> chains;
  std::vector<int> chain_ending_at(graph.nodes.size(), -1);
  for (int position = 0; position < std::ssize(graph.nodes); ++position) {
    const Node& node = graph.nodes[position];
    if (!is_link(node)) continue;
    const int previous = links.writer(node.inputs[kH]);
    int& chain = chain_ending_at[position];
    if (previous >= 0 && chain_ending_at[previous] >= 0 && continues(links, graph.nodes[previous], node)) {
      std::swap(chain, chain_ending_at[previous]);
    } else {
      chain = static_cast<int>(chains.size());
      need_initial_states(chains.emplace_back(), node);
    }
    chains[chain].add(graph, position);
    chains[chain].needs.push_back(node.inputs[Recurrence::kX]);
  }
  std::erase_if(chains, [](const Group& chain) { return chain.nodes.size() < 2; });
  return chains;
}

void build_chain(Rewriter& rewriter, const Graph& graph, const Group& chain) {
  std::vector<Value> parts;
  parts.reserve(chain.nodes.size());
  for (const int position : chain.nodes)
    parts.push_back(rewriter.current(graph.nodes[position].inputs[Recurrence::kX]));
  const Node& first = graph.nodes[chain.nodes.front()];
  std::vector<CellState> initial;
  append_initial_states(rewriter, first, initial);
  const RecurrenceResult result =
      rewriter.recurrence(chain, stack_of(first), rewriter.builder().concat(parts, 0), {}, initial);

  // Even the last h is taken from y, so that a stack of all of them is a view.
  std::int64_t start = 0;
  for (const int position : chain.nodes) {
    const Node& node = graph.nodes[position];
    const Value y = slice(result.y, 0, start, node.inputs[Recurrence::kX].shape()[0]);
    rewriter.replace(node.outputs[Recurrence::kY], y);
    rewriter.replace(node.outputs[Recurrence::final_h(0)], select(select(y, 2, 0), 0, -1));
    start += y.shape()[0];
  }
  rewriter.replace(graph.nodes[chain.nodes.back()].outputs[Recurrence::final_c(0)], result.states[0].c);
}

}  // namespace

Graph chain_steps(Graph graph, TraceHost& host) {
  const std::vector<Group> chains = find_chains(graph);
  return rewrite(graph, host, chains,
                 [&](Rewriter& rewriter, std::size_t chain) { build_chain(rewriter, graph, chains[chain]); });
}

}  // namespace recurra::cells
