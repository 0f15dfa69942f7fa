#pragma once

#include "graph/builder.hpp"
#include "graph/graph.hpp"

namespace recurra {

/// Turns cells that are spelled out in primitives into Recurrence nodes, joins the steps of unrolled ones, and
/// stacks layers that feed each other. Takes and gives a graph as built: one writer for each tensor.
Graph find_recurrences(Graph graph, TraceHost& host);

/// What a back end can take.
struct FusionLimits {
  int tensors_per_node = 24;  ///< Inputs and outputs together. Recurrence is exempt.
  int terms_per_expression = 256;
  /// Whether producers may write straight into parts of a larger tensor. Images are written in whole texels.
  bool write_in_place = true;
};

/// Fuses maps into each other and into reductions and products, has producers write where a copy would have put
/// their results, merges independent copies, and orders the nodes. The last pass before a back end.
Graph fuse(Graph graph, const FusionLimits& limits);

}  // namespace recurra
