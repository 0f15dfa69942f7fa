#include "passes/cells/stages.hpp"
#include "passes/passes.hpp"

namespace recurra {

Graph find_recurrences(Graph graph, TraceHost& host) {
  // The stages reorder nodes by what they read, which says nothing about updates in place.
  if (!graph.persistent.empty()) return graph;
  for (const auto stage :
       {cells::replace_spelled_cells, cells::chain_steps, cells::join_directions, cells::stack_layers}) {
    graph = stage(std::move(graph), host);
  }
  return graph;
}

}  // namespace recurra
