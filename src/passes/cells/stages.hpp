#pragma once

#include "graph/builder.hpp"

// The stages of find_recurrences, in their order. Each takes and gives a graph as built.

namespace recurra::cells {

/// Makes a Recurrence of one step from each cell that is spelled out in primitives.
Graph replace_spelled_cells(Graph graph, TraceHost& host);
/// Joins Recurrence nodes with one cell, each of which carries on where the one before it ended.
Graph chain_steps(Graph graph, TraceHost& host);
/// Joins a forward and a reverse cell over one input into a layer.
Graph join_directions(Graph graph, TraceHost& host);
/// Stacks layers that feed each other, and takes from the final state what only needs the end of a sequence.
Graph stack_layers(Graph graph, TraceHost& host);

}  // namespace recurra::cells
