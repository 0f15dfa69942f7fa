#include "import/common/rolled_cell.hpp"

#include <algorithm>

#include "graph/copies.hpp"
#include "graph/views.hpp"
#include "recurra/error.hpp"

namespace recurra {
namespace {

std::optional<Graph> trace_alone(TraceHost& host, const Value& frames, std::span<const Value> states,
                                 const CellTracer& trace_trip) {
  Builder builder(host);
  builder.allow_reads(false);
  std::vector<Value> arguments = {builder.input(frames.type, select(frames, 0, 0).shape())};
  for (const Value& state : states) arguments.push_back(builder.input(state.type, state.shape()));
  try {
    return host.with_recurrences(builder.finish(trace_trip(builder, arguments)));
  } catch (const Error&) {
    return std::nullopt;  // It needs the host to read a value, which only an unrolled trip can have.
  }
}

/// A graph that has one Recurrence, and otherwise only copies.
class Trip {
 public:
  Trip(const Graph& graph, const Node& step) : graph_(graph), step_(step) {}

  /// Whether `value` is, through any copies, the elements of `source` in their order.
  bool is(Value value, const Value& source) const {
    for (auto node = graph_.nodes.rbegin(); value && node != graph_.nodes.rend(); ++node) {
      if (&*node == &step_ || node->outputs[0].tensor != value.tensor) continue;
      std::size_t hint = 0;
      value = source_in(*node, value, hint).value_or(Value{});
    }
    return value && value.tensor == source.tensor && value.count() == source.count() &&
           value.view.offset == source.view.offset && value.view.is_contiguous() && source.view.is_contiguous();
  }

  bool is_y(const Value& value) const { return is(value, step_.outputs[Recurrence::kY]); }

  /// Which of the step's inputs a state goes in by and comes back from.
  std::optional<int> port_of(std::size_t state) const {
    const Value& next = graph_.outputs[state];
    const auto ports = static_cast<int>(step_.inputs.size());
    for (int port = Recurrence::initial_h(0); port < ports; ++port) {
      const bool is_top_h = port == ports - 2;
      if (is(step_.inputs[port], graph_.inputs[1 + state]) &&
          (is(next, step_.outputs[port - 1]) || (is_top_h && is_y(next)))) {
        return port;
      }
    }
    return std::nullopt;
  }

 private:
  const Graph& graph_;
  const Node& step_;
};

/// The one node that is no Copy, if that is one forward step.
const Node* only_step(const Graph& graph) {
  const auto computes = [](const Node& node) { return !std::holds_alternative<Copy>(node.primitive); };
  if (std::ranges::count_if(graph.nodes, computes) != 1) return nullptr;
  const Node& node = *std::ranges::find_if(graph.nodes, computes);
  const auto* stack = std::get_if<Recurrence>(&node.primitive);
  const auto is_forward = [](const std::vector<Cell>& layer) { return layer.size() == 1 && !layer[0].reverse; };
  const bool is_step = stack != nullptr && node.inputs[Recurrence::kX].shape()[0] == 1 &&
                       !node.inputs[Recurrence::kLengths] && std::ranges::all_of(stack->layers, is_forward);
  return is_step ? &node : nullptr;
}

/// The port of each state, provided that the trip does nothing but step the cells and give their output.
std::optional<std::vector<int>> match_ports(const Graph& graph, const Node& step) {
  const Trip trip(graph, step);
  const std::size_t states = graph.inputs.size() - 1;
  std::vector<int> ports;
  for (std::size_t state = 0; state < states; ++state) {
    const std::optional<int> port = trip.port_of(state);
    if (!port || graph.outputs[state].shape() != graph.inputs[1 + state].shape()) return std::nullopt;
    ports.push_back(*port);
  }
  // A state that the trip does not carry would start afresh in each.
  std::size_t needed = 0;
  for (const std::vector<Cell>& layer : std::get<Recurrence>(step.primitive).layers) {
    needed += layer[0].kind == CellKind::Lstm ? 2 : 1;
  }
  const auto is_y = [&](const Value& item) { return trip.is_y(item); };
  const bool matches = states == needed && trip.is(step.inputs[Recurrence::kX], graph.inputs[0]) &&
                       std::ranges::all_of(std::span(graph.outputs).subspan(states), is_y);
  return matches ? std::optional(ports) : std::nullopt;
}

}  // namespace

std::optional<RolledCell> roll_cell(Builder& builder, const Value& frames, std::span<const Value> states,
                                    const CellTracer& trace_trip) {
  const std::optional<Graph> graph = trace_alone(builder.host(), frames, states, trace_trip);
  const Node* step = graph ? only_step(*graph) : nullptr;
  const std::optional<std::vector<int>> ports = graph && step ? match_ports(*graph, *step) : std::nullopt;
  if (!ports) return std::nullopt;

  const auto& stack = std::get<Recurrence>(step->primitive);
  const auto at_port = [](std::vector<CellState>& cells, int port) -> Value& {
    CellState& cell = cells[port / 2 - 1];
    return port % 2 == 0 ? cell.h : cell.c;
  };
  std::vector<CellState> initial(stack.layers.size());
  for (std::size_t state = 0; state < states.size(); ++state) {
    at_port(initial, (*ports)[state]) = builder.reshape(states[state], step->inputs[(*ports)[state]].shape());
  }
  Dims shape = step->inputs[Recurrence::kX].shape();
  shape[0] = frames.shape()[0];
  RecurrenceResult result = builder.recurrence(stack, builder.reshape(frames, shape), {}, initial);

  RolledCell rolled = {.items = select(result.y, 2, 0)};
  for (std::size_t state = 0; state < states.size(); ++state) {
    rolled.states.push_back(builder.reshape(at_port(result.states, (*ports)[state]), states[state].shape()));
  }
  return rolled;
}

}  // namespace recurra
