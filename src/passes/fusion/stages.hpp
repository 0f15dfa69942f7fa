#pragma once

#include <optional>

#include "passes/fusion/editor.hpp"
#include "passes/passes.hpp"

// The stages of fuse(). No choice but the order of nodes depends on absolute sizes, so that a new batch or length
// gets the kernels that are already compiled.

namespace recurra::fusion {

/// Has readers of a copy read its source.
void forward_copies(Editor& editor);
/// Has producers write where a copy would have put their results.
void sink_copies(Editor& editor, const FusionLimits& limits);

struct Inlining {
  bool into_reductions = false;
  double repeated_work = 0;  ///< The most that it may add, in simple operations for each element of the Map.
};
/// Computes a Map inside all the maps and reductions that read it.
void inline_maps(Editor& editor, const FusionLimits& limits, Inlining inlining);
/// Moves a Map into the Reduce or MatMul whose result only it reads.
void attach_epilogues(Editor& editor, const FusionLimits& limits);
/// Joins a Map with one that reads it element for element, where both results are needed.
void join_maps(Editor& editor, const FusionLimits& limits);

/// Puts independent nodes side by side, and merges the copies and maps among them.
Graph order_nodes(Graph graph, const FusionLimits& limits);

bool fits(const Node& node, const FusionLimits& limits);
/// One Map that does the work of two of the same shape. Absent if `second` reads what `first` writes other than
/// element for element, or if it would not fit.
std::optional<Node> joined_maps(const Node& first, const Node& second, const FusionLimits& limits);

}  // namespace recurra::fusion
