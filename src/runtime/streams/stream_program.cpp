#include "runtime/streams/stream_program.hpp"

#include <algorithm>

namespace recurra::streams {
namespace {

bool takes_indices(const Node& node) {
  if (std::holds_alternative<Recurrence>(node.primitive)) return static_cast<bool>(node.inputs[Recurrence::kLengths]);
  return std::holds_alternative<Gather>(node.primitive) || std::holds_alternative<Scatter>(node.primitive);
}

/// Whether the node has indices or lengths that are not known before the run.
bool may_fail(const Graph& graph, const Node& node) {
  const auto is_computed_integer = [&](const Value& input) {
    return input && input.element() != Element::F32 && !graph.is_constant(input);
  };
  return takes_indices(node) && std::ranges::any_of(node.inputs, is_computed_integer);
}

}  // namespace

Frame::Frame(Graph graph, std::span<const std::size_t> slots, const StateLayout& layout,
             std::span<const std::size_t> next)
    : graph(std::move(graph)), writes_state(!next.empty()) {
  for (std::size_t input = 0; input < slots.size(); ++input) {
    const std::size_t entry = std::ranges::find(layout, slots[input], &StateEntry::slot) - layout.begin();
    if (entry == layout.size()) {
      fed.push_back(slots[input]);
      continue;
    }
    links.push_back({input, writes_state ? std::optional(next[entry]) : std::nullopt});
    entries.push_back(entry);
  }
  for (std::size_t output = 0; output < this->graph.outputs.size(); ++output) {
    if (std::ranges::count(next, output) == 0) visible.push_back(output);
  }
}

StreamProgram::StreamProgram(Frame frame, std::shared_ptr<Backend> backend, StateMemory& memory, bool check_indices)
    : frame_(std::move(frame)),
      backend_(std::move(backend)),
      memory_(memory),
      check_indices_(check_indices),
      has_indices_(
          std::ranges::any_of(frame_.graph.nodes, [&](const Node& node) { return may_fail(frame_.graph, node); })),
      sizes_(fused(1, 1), backend_->device(), memory.options, memory.streams, memory.most_rows) {}

const ScanPlan& StreamProgram::scan_plan() {
  if (!scan_plan_) scan_plan_.emplace(frame_.graph, frame_.links);
  return *scan_plan_;
}

Graph StreamProgram::fused(std::int64_t frames, std::int64_t rows) {
  const std::int64_t slots = memory_.slot_count();
  return fuse(
      frames == 1 ? step_graph(frame_.graph, frame_.links, rows, slots) : scan_graph(scan_plan(), frames, rows, slots),
      backend_->fusion_limits());
}

Executable& StreamProgram::executable(std::int64_t frames, std::int64_t rows, const Executable* busy) {
  Compiled& compiled = compiled_[{frames, rows}];
  const bool first_is_busy = busy != nullptr && compiled.executables[0].get() == busy;
  std::unique_ptr<Executable>& idle = compiled.executables[first_is_busy ? 1 : 0];
  if (idle) return *idle;
  if (!compiled.graph) compiled.graph = std::make_shared<const Graph>(fused(frames, rows));
  std::vector<std::shared_ptr<PersistentMemory>> persistent;
  persistent.reserve(frame_.entries.size());
  for (const std::size_t entry : frame_.entries) persistent.push_back(memory_.arrays[entry]);
  idle = backend_->compile(compiled.graph, std::move(persistent), check_indices_);
  return *idle;
}

}  // namespace recurra::streams
