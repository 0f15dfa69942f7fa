#pragma once

#include <optional>

#include "graph/graph.hpp"

namespace recurra {

/// Equal for nodes of one graph that compute the same, whatever tensors they write. Nothing for a node that reads
/// memory which may change, and for a Recurrence, whose weights would have to be hashed.
std::optional<Digest> node_key(const Graph& graph, const Node& node);

}  // namespace recurra
