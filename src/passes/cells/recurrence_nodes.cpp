#include "passes/cells/recurrence_nodes.hpp"

#include "graph/views.hpp"

namespace recurra::cells {
namespace {

int cell_count(const Node& node) { return static_cast<int>(node.outputs.size() / 2); }

}  // namespace

const Recurrence& stack_of(const Node& node) { return std::get<Recurrence>(node.primitive); }

const Cell* only_cell(const Node& node) {
  const auto* stack = std::get_if<Recurrence>(&node.primitive);
  return stack != nullptr && cell_count(node) == 1 ? stack->layers[0].data() : nullptr;
}

Value last_output(const Node& node, int top_cell) {
  const Value& y = node.outputs[Recurrence::kY];
  if (!y || node.inputs[Recurrence::kLengths]) return {};
  return select(select(y, 2, top_cell), 0, stack_of(node).layers.back()[top_cell].reverse ? 0 : -1);
}

void need_initial_states(Group& group, const Node& node) {
  group.needs.insert(group.needs.end(), node.inputs.begin() + Recurrence::initial_h(0), node.inputs.end());
}

void append_initial_states(Rewriter& rewriter, const Node& node, std::vector<CellState>& states) {
  for (int cell = 0; cell < cell_count(node); ++cell) {
    states.push_back({rewriter.current(node.inputs[Recurrence::initial_h(cell)]),
                      rewriter.current(node.inputs[Recurrence::initial_c(cell)])});
  }
}

std::span<const CellState> replace_final_states(Rewriter& rewriter, const Node& node,
                                                std::span<const CellState> states) {
  for (int cell = 0; cell < cell_count(node); ++cell) {
    rewriter.replace(node.outputs[Recurrence::final_h(cell)], states[cell].h);
    rewriter.replace(node.outputs[Recurrence::final_c(cell)], states[cell].c);
  }
  return states.subspan(cell_count(node));
}

}  // namespace recurra::cells
