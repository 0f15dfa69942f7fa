#pragma once

#include <span>
#include <vector>

#include "passes/cells/rewriter.hpp"

// Reading Recurrence nodes, and carrying their parts into a rewritten graph.

namespace recurra::cells {

const Recurrence& stack_of(const Node& node);
/// The cell of a Recurrence that has only one, else null.
const Cell* only_cell(const Node& node);
/// The last step that a cell of the top layer runs, as [batch, output] in y. Absent if y is, or if rows have lengths.
Value last_output(const Node& node, int top_cell);

/// The needs of a group that starts from this node's initial states.
void need_initial_states(Group& group, const Node& node);
void append_initial_states(Rewriter& rewriter, const Node& node, std::vector<CellState>& states);
/// Has the first of `states` stand in for the node's final ones, and returns the rest.
std::span<const CellState> replace_final_states(Rewriter& rewriter, const Node& node,
                                                std::span<const CellState> states);

}  // namespace recurra::cells
