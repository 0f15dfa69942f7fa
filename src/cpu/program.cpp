#include "cpu/program.hpp"

#include <limits>

#include "cpu/cost.hpp"
#include "plan/arena.hpp"

namespace recurra::cpu {

Program::Program(const Graph& graph, const StepOptions& options) : tensors_(graph.tensors.size()) {
  std::int64_t shared_bytes = 0;
  int threads = 1;
  steps_.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    const StepRequest request = {graph, node, options, tensors_, node_us(graph, node, options.precision)};
    const Step& step = *steps_.emplace_back(
        std::visit([&](const auto& primitive) { return make_step(primitive, request); }, node.primitive));
    shared_bytes = std::max(shared_bytes, step.shared_scratch_bytes());
    state_.thread_scratch_bytes = std::max(state_.thread_scratch_bytes, step.thread_scratch_bytes());
    threads = std::max(threads, step.threads());
  }

  const ArenaLayout arena =
      lay_out_arena(tensor_lifetimes(graph), kCacheLine, std::numeric_limits<std::int64_t>::max() / 2);
  ScratchLayout layout;
  std::vector<std::int64_t> blocks;
  blocks.reserve(arena.block_bytes.size());
  for (const std::int64_t bytes : arena.block_bytes) blocks.push_back(layout.reserve(bytes));
  const std::int64_t shared = layout.reserve(shared_bytes);
  const std::int64_t thread_scratch = layout.reserve(state_.thread_scratch_bytes * threads);
  memory_ = AlignedBuffer(layout.bytes());

  for (TensorId id = 0; id < std::ssize(graph.tensors); ++id) {
    const Tensor& tensor = graph.tensors[id];
    const Placement& placement = arena.placements[id];
    const std::int64_t offset = blocks.empty() ? 0 : blocks[placement.block] + placement.offset;
    bind(id, tensor.role == Role::Constant ? tensor.constant->data() : memory_.data() + offset);
  }
  state_.tensors = tensors_.addresses().data();
  state_.shared_scratch = memory_.data() + shared;
  state_.thread_scratch = memory_.data() + thread_scratch;
}

void Program::run(Range steps) {
  state_.unpolled_us = 0;
  state_.abandoned.store(false, std::memory_order_relaxed);
  const Context context = {state_};
  for (std::int64_t step = steps.first; step < steps.end(); ++step) steps_[step]->run(context);
}

}  // namespace recurra::cpu
