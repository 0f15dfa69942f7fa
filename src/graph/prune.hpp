#pragma once

#include <vector>

#include "graph/graph.hpp"

namespace recurra {

/// For each node, whether a tensor marked in `needed` depends on it. Marks what those nodes read.
std::vector<bool> needed_nodes(const Graph& graph, std::vector<bool>& needed);

/// Collapses copies of copies, drops the work and the optional outputs that no output or persistent tensor needs,
/// and renumbers the tensors that remain.
Graph prune(Graph graph);

}  // namespace recurra
