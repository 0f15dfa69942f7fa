#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "graph/graph.hpp"

// Seeing through Copy nodes.

namespace recurra {

/// Whether the node is a Copy into one tensor, and its sources stay as they are for the rest of the run.
bool is_transparent_copy(const Graph& graph, const Node& node);

/// If one piece of `copy` wrote all of `value`, and strides can say so: the same elements in that piece's source.
/// The search spreads from the piece `hint`, which it updates, so that reading the pieces in turn takes linear time.
std::optional<Value> source_in(const Node& copy, const Value& value, std::size_t& hint);

/// Given a tensor, returns the transparent Copy that wrote it, if that is to be bypassed.
/// `detours` belongs to the caller: it starts at zero and is handed on to the sources of that Copy.
using CopyFinder = std::function<const Node*(TensorId tensor, int& detours)>;

/// Has `copy` read from the sources of the copies that it reads, cutting its pieces as needed, up to about `limit`
/// of them. Then joins runs of evenly spaced pieces.
void flatten_copy(Node& copy, const CopyFinder& find, std::size_t limit);

}  // namespace recurra
