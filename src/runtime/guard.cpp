#include "runtime/guard.hpp"

#include <algorithm>
#include <cstring>

#include "graph/text.hpp"
#include "passes/passes.hpp"

namespace recurra {
namespace {

/// Elements that shape arithmetic reads from the inputs, and that it handles in all.
constexpr std::int64_t kSmallInputCount = 4096;
constexpr std::int64_t kSmallWorkCount = 65536;

/// Drops the inputs that nothing reads, so that they are not copied. Returns the slots of the others.
std::vector<std::size_t> drop_unread_inputs(Graph& graph, std::span<const std::size_t> slots) {
  std::vector<bool> is_read(graph.tensors.size());
  for (const Node& node : graph.nodes) {
    for (const Value& input : node.inputs) {
      if (input) is_read[input.tensor] = true;
    }
  }
  std::vector<Value> inputs;
  std::vector<std::size_t> read_slots;
  for (std::size_t input = 0; input < graph.inputs.size(); ++input) {
    const Value& value = graph.inputs[input];
    if (is_read[value.tensor]) {
      inputs.push_back(value);
      read_slots.push_back(slots[input]);
    } else {
      graph.tensors[value.tensor] = {};
    }
  }
  graph.inputs = std::move(inputs);
  return read_slots;
}

bool belongs_on_host(const Graph& graph) {
  std::int64_t input_count = 0;
  for (const Value& input : graph.inputs) input_count += input.count();
  std::int64_t work_count = 0;
  bool only_moves_data = true;
  for (const Node& node : graph.nodes) {
    if (std::holds_alternative<MatMul>(node.primitive) || std::holds_alternative<Recurrence>(node.primitive)) {
      return false;
    }
    only_moves_data &= std::holds_alternative<Copy>(node.primitive) || std::holds_alternative<Map>(node.primitive);
    for (const Value& input : node.inputs) work_count += input ? input.count() : 0;
  }
  // Weights that arrive as inputs come out about as large as they went in, and the host packs them.
  const bool is_weights = only_moves_data && input_count <= 16 * graph.outputs[0].count();
  return is_weights || (input_count <= kSmallInputCount && work_count <= kSmallWorkCount);
}

}  // namespace

Probe::Probe(Graph graph, std::span<const std::size_t> slots, bool speculative, DeviceChooser& devices, TraceHost& host)
    : graph_(std::move(graph)), speculative_(speculative) {
  std::vector<std::size_t> read_slots = drop_unread_inputs(graph_, slots);
  on_host_ = belongs_on_host(graph_);
  PlacedGraph placed =
      on_host_ ? place_on(devices.host(), graph_, {}) : devices.place(find_recurrences(graph_, host), Transfers::All);
  program_ = std::make_unique<Program>(std::move(placed), std::move(read_slots), !speculative);
}

Program::Lease Probe::run(Arguments arguments) const {
  Program::Lease lease(*program_);
  void* const unclaimed = nullptr;
  lease.run(arguments, {&unclaimed, 1});
  return lease;
}

ConstantPtr Probe::keep(std::span<const std::byte> result) const {
  const Array copy(DataType::UInt8, {std::ssize(result)}, result.data());
  const Value& output = graph_.outputs[0];
  return std::make_shared<const Constant>(output.element(), output.count(), copy.data(), copy.memory());
}

bool Guard::expects(std::span<const std::byte> result) const {
  const std::span<const std::byte> bytes = expected->bytes();
  return bytes.size() == result.size() &&
         (bytes.empty() || std::memcmp(bytes.data(), result.data(), bytes.size()) == 0);
}

std::string Guard::describe(const Signature& signature) const {
  std::vector<TensorInfo> inputs;
  for (const std::size_t slot : probe->slots()) inputs.push_back(signature.slots()[slot].info);
  const Graph& graph = probe->graph();
  std::string line = text("{} {} from {}", type_name(graph.outputs[0].type), to_string(graph.outputs[0].shape()),
                          quoted_names(inputs));
  if (!graph.nodes.empty() && !graph.nodes.back().origins.empty()) {
    line += text(" at node {:?}", graph.nodes.back().origins.back());
  }
  if (probe->is_on_host()) return line + ", computed on the host when that input changes";
  const Program& program = probe->program();
  return line + text(", computed on {} in {} steps before each run", program.placed().backend->device().id,
                     program.graph().nodes.size());
}

}  // namespace recurra
