#include "passes/streams/scan_plan.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "graph/views.hpp"
#include "passes/streams/assembler.hpp"
#include "passes/streams/components.hpp"

namespace recurra::streams {
namespace {

/// The node's stack, if more steps would carry on where its last one ended.
const Recurrence* forward_stack(const Node& node) {
  const auto* stack = std::get_if<Recurrence>(&node.primitive);
  if (stack == nullptr || node.inputs[Recurrence::kLengths] || node.inputs[Recurrence::kX].count() == 0) return nullptr;
  const auto has_reverse = [](const std::vector<Cell>& layer) { return std::ranges::any_of(layer, &Cell::reverse); };
  return std::ranges::any_of(stack->layers, has_reverse) ? nullptr : stack;
}

/// The number of the first cell of the last layer.
int first_top_cell(const Recurrence& stack) {
  std::size_t cells = 0;
  for (const std::vector<Cell>& layer : stack.layers) cells += layer.size();
  return static_cast<int>(cells - stack.layers.back().size());
}

Value last_step(const Node& node, int top_cell) {
  const Value& y = node.outputs[Recurrence::kY];
  return select(select(y, 0, y.shape()[0] - 1), 1, top_cell);
}

/// Takes the final h of each forward stack's last layer from y, which has it for every frame.
Graph with_h_from_y(Graph frame) {
  std::vector<Node> nodes;
  for (Node& node : frame.nodes) {
    std::vector<Node> copies;
    if (const Recurrence* stack = forward_stack(node)) {
      const std::vector<Cell>& top = stack->layers.back();
      if (Value& y = node.outputs[Recurrence::kY]; !y) {
        const Value& x = node.inputs[Recurrence::kX];
        y = {static_cast<TensorId>(frame.tensors.size()), x.type,
             View::dense({x.shape()[0], x.shape()[1], std::ssize(top), top[0].output_size()})};
        frame.tensors.push_back({Element::F32, y.count()});
      }
      for (int cell = 0; cell < std::ssize(top); ++cell) {
        Value& h = node.outputs[Recurrence::final_h(first_top_cell(*stack) + cell)];
        if (h) copies.push_back({Copy{}, {last_step(node, cell)}, {std::exchange(h, {})}});
      }
    }
    nodes.push_back(std::move(node));
    nodes.insert(nodes.end(), copies.begin(), copies.end());
  }
  frame.nodes = std::move(nodes);
  return frame;
}

bool state_loops_back(const Node& node, const StateFlow& flow) {
  const Recurrence* stack = forward_stack(node);
  if (stack == nullptr) return false;
  const int top = first_top_cell(*stack);
  int index = 0;
  for (const std::vector<Cell>& layer : stack->layers) {
    for (const Cell& cell : layer) {
      const Value h = index < top ? node.outputs[Recurrence::final_h(index)] : last_step(node, index - top);
      if (!flow.is_previous(node.inputs[Recurrence::initial_h(index)], h)) return false;
      if (cell.kind == CellKind::Lstm &&
          !flow.is_previous(node.inputs[Recurrence::initial_c(index)], node.outputs[Recurrence::final_c(index)])) {
        return false;
      }
      ++index;
    }
  }
  return true;
}

/// Sets a plan's stages and history, given the Recurrence nodes that are to take frames as more steps.
class Stager {
 public:
  Stager(ScanPlan& plan, const std::set<int>& longer)
      : plan_(plan), longer_(longer), writers_(plan.frame.tensors.size(), -1), is_read_(writers_.size()) {
    for (int position = 0; position < std::ssize(plan.frame.nodes); ++position) {
      for (const Value& output : plan.frame.nodes[position].outputs) {
        if (output) writers_[output.tensor] = position;
      }
    }
    find_stages();
    find_history();
  }

  /// Those that cannot: what they give comes back to their input, or each frame's final state is wanted.
  std::vector<int> refused() const {
    std::vector<int> found;
    const auto is_wanted = [&](const Value& state) {
      return state && (is_read_[state.tensor] != 0 || plan_.history[state.tensor] > 0);
    };
    for (const Stage& stage : plan_.stages) {
      for (const int position : stage.nodes) {
        const auto states = std::span(plan_.frame.nodes[position].outputs).subspan(1);
        if (longer_.contains(position) && (stage.pace != Pace::MoreSteps || std::ranges::any_of(states, is_wanted))) {
          found.push_back(position);
        }
      }
    }
    return found;
  }

 private:
  /// Calls visit(tensor, is_delayed) for each tensor whose values the node needs at every frame.
  void for_each_need(int position, const auto& visit) const {
    const std::span<const Value> inputs = plan_.frame.nodes[position].inputs;
    for (const Value& input : longer_.contains(position) ? inputs.first(1) : inputs) {
      if (plan_.flow.is_state(input)) {
        for (const std::size_t box : plan_.flow.boxes_under(input)) visit(plan_.flow.boxes()[box].source, true);
      } else if (input) {
        visit(input.tensor, false);
      }
    }
  }

  void find_stages() {
    std::vector<std::vector<int>> needs(plan_.frame.nodes.size());
    for (int position = 0; position < std::ssize(needs); ++position) {
      for_each_need(position, [&](TensorId tensor, bool /*is_delayed*/) {
        if (writers_[tensor] >= 0) needs[position].push_back(writers_[tensor]);
      });
    }
    std::vector<int> roots;
    for (const Box& box : plan_.flow.boxes()) roots.push_back(writers_[box.source]);
    for (const Value& output : visible_outputs(plan_.frame, plan_.links)) {
      roots.push_back(writers_[output.tensor]);
      is_read_[output.tensor] = 1;
    }
    std::erase(roots, -1);
    std::ranges::sort(roots);

    plan_.stages.clear();
    for (std::vector<int>& nodes : find_components(needs, roots)) {
      const bool is_loop = nodes.size() > 1 || std::ranges::count(needs[nodes[0]], nodes[0]) > 0;
      const Pace alone = longer_.contains(nodes[0]) ? Pace::MoreSteps : Pace::AllFrames;
      plan_.stages.push_back({is_loop ? Pace::FrameByFrame : alone, std::move(nodes)});
    }
  }

  void find_history() {
    plan_.history.assign(writers_.size(), 0);
    for (const Stage& stage : plan_.stages) {
      for (const int position : stage.nodes) {
        for_each_need(position, [&](TensorId tensor, bool is_delayed) {
          if (is_delayed) plan_.history[tensor] = 1;
          is_read_[tensor] = 1;
        });
      }
    }
    for (const Box& box : plan_.flow.boxes()) {
      const std::int64_t delay = extent(box.delay).highest;
      if (delay > 1) plan_.history[box.source] = std::max(plan_.history[box.source], delay);
    }
  }

  ScanPlan& plan_;
  const std::set<int>& longer_;
  std::vector<int> writers_;
  std::vector<char> is_read_;
};

}  // namespace

ScanPlan::ScanPlan(Graph frame, std::vector<StateLink> links)
    : links(std::move(links)), frame(with_h_from_y(std::move(frame))), flow(this->frame, this->links) {
  std::set<int> longer;
  for (int position = 0; position < std::ssize(this->frame.nodes); ++position) {
    if (state_loops_back(this->frame.nodes[position], flow)) longer.insert(position);
  }
  for (;;) {
    const std::vector<int> refused = Stager(*this, longer).refused();
    if (refused.empty()) return;
    for (const int position : refused) longer.erase(position);
  }
}

std::int64_t ScanPlan::repeated_nodes() const {
  std::int64_t count = 0;
  for (const Stage& stage : stages) count += stage.pace == Pace::FrameByFrame ? std::ssize(stage.nodes) : 0;
  return count;
}

}  // namespace recurra::streams
