#include "passes/cells/rewriter.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "graph/layout.hpp"
#include "graph/operations/arrangement.hpp"
#include "passes/cells/links.hpp"
#include "passes/streams/components.hpp"

namespace recurra::cells {
namespace {

/// Whether the pieces of a Copy all come from one tensor and keep their places relative to each other.
bool moves_nothing(const Node& copy) {
  const auto shift = [&](std::size_t piece) {
    return copy.inputs[piece].view.offset - copy.outputs[piece].view.offset;
  };
  for (std::size_t piece = 0; piece < copy.inputs.size(); ++piece) {
    if (copy.inputs[piece].tensor != copy.inputs[0].tensor || shift(piece) != shift(0) ||
        !same_strides(copy.inputs[piece].view, copy.outputs[piece].view)) {
      return false;
    }
  }
  return true;
}

/// The work that the outputs need, in an order that can run. Nodes keep their numbers, and groups come after them.
class Order {
 public:
  Order(const Graph& graph, const std::vector<Group>& groups)
      : links_(graph), groups_(groups), node_count_(static_cast<int>(graph.nodes.size())), units_(node_count_) {
    std::iota(units_.begin(), units_.end(), 0);
    for (int group = 0; group < std::ssize(groups); ++group) {
      for (const int node : groups[group].nodes) units_[node] = node_count_ + group;
    }
  }

  std::vector<int> find() {
    while (true) {
      std::vector<std::vector<int>> needs;
      for (const Node& node : links_.graph().nodes) needs.push_back(writers_of(node.inputs));
      for (const Group& group : groups_) needs.push_back(writers_of(group.needs));

      std::vector<int> order;
      bool has_cycle = false;
      for (const std::vector<int>& units : streams::find_components(needs, writers_of(links_.graph().outputs))) {
        order.push_back(units[0]);
        if (units.size() == 1 && std::ranges::count(needs[units[0]], units[0]) == 0) continue;
        has_cycle = true;
        for (const int unit : units) dissolve(unit);
      }
      if (!has_cycle) return order;
    }
  }

 private:
  std::vector<int> writers_of(const std::vector<Value>& values) const {
    std::vector<int> units;
    for (const Value& value : values) {
      if (const int node = links_.writer(value); node >= 0) units.push_back(units_[node]);
    }
    return units;
  }

  void dissolve(int unit) {
    if (unit < node_count_) return;
    for (const int node : groups_[unit - node_count_].nodes) units_[node] = node;
  }

  Links links_;
  const std::vector<Group>& groups_;
  int node_count_;
  std::vector<int> units_;  ///< For each node: itself, or its group.
};

}  // namespace

void Group::add(const Graph& graph, int position) {
  nodes.push_back(position);
  origins.insert(origins.end(), graph.nodes[position].origins.begin(), graph.nodes[position].origins.end());
}

Rewriter::Rewriter(const Graph& graph, TraceHost& host)
    : graph_(graph), builder_(host), tensors_(graph.tensors.size(), kNoTensor) {
  for (const Value& input : graph.inputs) tensors_[input.tensor] = builder_.input(input.type, input.shape()).tensor;
}

Value Rewriter::own_tensor(const Value& old) {
  TensorId& tensor = tensors_[old.tensor];
  if (tensor == kNoTensor) {
    const Tensor& before = graph_.tensor(old);
    tensor = (before.constant ? builder_.constant(old.type, {before.count}, before.constant)
                              : builder_.temporary(old.type, {before.count}))
                 .tensor;
  }
  return {tensor, old.type, old.view};
}

Value Rewriter::current(const Value& old) {
  if (!old) return {};
  if (old.count() == 0) return filled(builder_, old.type, old.shape(), 0);
  const auto entry = stand_ins_.find(old.tensor);
  if (entry == stand_ins_.end()) return own_tensor(old);
  for (const auto& [written, now] : entry->second) {
    if (std::optional<View> view = rebase(old.view, written, now.view)) return {now.tensor, old.type, std::move(*view)};
  }
  // This reader needs the old layout.
  if (tensors_[old.tensor] == kNoTensor) {
    const auto& [written, now] = entry->second.front();
    builder_.append({Copy{}, {now}, {own_tensor({old.tensor, old.type, written})}});
  }
  return own_tensor(old);
}

void Rewriter::replace(const Value& old, const Value& now) {
  if (old) stand_ins_[old.tensor].push_back({old.view, now});
}

RecurrenceResult Rewriter::recurrence(const Group& group, Recurrence stack, const Value& x, const Value& lengths,
                                      std::span<const CellState> initial) {
  const std::size_t nodes_before = builder_.graph().nodes.size();
  RecurrenceResult result = builder_.recurrence(std::move(stack), x, lengths, initial);
  if (builder_.graph().nodes.size() > nodes_before) {
    std::vector<std::string_view> origins;
    std::set<std::string_view> seen;
    std::ranges::copy_if(group.origins, std::back_inserter(origins),
                         [&](auto name) { return seen.insert(name).second; });
    builder_.set_origins_of_last_node(std::move(origins));
  }
  return result;
}

void Rewriter::keep(Node node) {
  for (Value& input : node.inputs) input = current(input);
  if (std::holds_alternative<Copy>(node.primitive) && moves_nothing(node)) {
    const Value& place = node.outputs[0];
    const View whole = View::dense({graph_.tensor(place).count});
    const View shifted{whole.shape, whole.strides, node.inputs[0].view.offset - place.view.offset};
    replace({place.tensor, place.type, whole}, {node.inputs[0].tensor, place.type, shifted});
    return;
  }
  for (Value& output : node.outputs) {
    if (output) output = own_tensor(output);
  }
  builder_.append(std::move(node));
}

Graph Rewriter::finish() {
  std::vector<Value> outputs;
  outputs.reserve(graph_.outputs.size());
  for (const Value& output : graph_.outputs) outputs.push_back(current(output));
  return builder_.finish(outputs);
}

Graph rewrite(Graph& graph, TraceHost& host, const std::vector<Group>& groups,
              const std::function<void(Rewriter&, std::size_t)>& build) {
  if (groups.empty()) return std::move(graph);
  Rewriter rewriter(graph, host);
  for (const std::size_t unit : Order(graph, groups).find()) {
    if (unit < graph.nodes.size()) {
      rewriter.keep(std::move(graph.nodes[unit]));
    } else {
      build(rewriter, unit - graph.nodes.size());
    }
  }
  return rewriter.finish();
}

}  // namespace recurra::cells
