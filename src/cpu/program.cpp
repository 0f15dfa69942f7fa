#include "cpu/program.hpp"

#include <limits>

#include "cpu/cost.hpp"
#include "cpu/steps/strips.hpp"
#include "plan/arena.hpp"

namespace recurra::cpu {
namespace {

/// A product that runs in strips has no result in the arena, and reads its inputs when its reduction runs.
std::vector<Lifetime> lifetimes_with(const Graph& graph, std::span<const StripPair> pairs) {
  std::vector<Lifetime> lifetimes = tensor_lifetimes(graph);
  for (const StripPair& pair : pairs) {
    const Node& product = graph.nodes[pair.product];
    lifetimes[product.outputs[0].tensor] = {};
    for (const Value& input : product.inputs) {
      lifetimes[input.tensor].last = std::max(lifetimes[input.tensor].last, pair.reduction);
    }
  }
  return lifetimes;
}

}  // namespace

Program::Program(const Graph& graph, const StepOptions& options)
    : steps_(graph.nodes.size()), tensors_(graph.tensors.size()) {
  const std::vector<StripPair> pairs = find_strip_pairs(graph, options);
  for (const StripPair& pair : pairs) {
    std::tie(steps_[pair.product], steps_[pair.reduction]) = make_strip_steps(graph, pair, options);
  }
  std::int64_t shared_bytes = 0;
  int threads = 1;
  for (std::size_t position = 0; position < steps_.size(); ++position) {
    const Node& node = graph.nodes[position];
    std::unique_ptr<Step>& step = steps_[position];
    if (!step) step = make_step(StepRequest{graph, node, options, tensors_, node_us(graph, node, options.precision)});
    shared_bytes = std::max(shared_bytes, step->shared_scratch_bytes());
    state_.thread_scratch_bytes = std::max(state_.thread_scratch_bytes, step->thread_scratch_bytes());
    threads = std::max(threads, step->threads());
    // A quantised constant that is only packed is never widened.
    for (std::size_t index = 0; index < node.inputs.size(); ++index) {
      const Value& input = node.inputs[index];
      if (input && graph.is_constant(input) && !step->has_packed(index)) {
        bind(input.tensor, graph.tensor(input).constant->data());
      }
    }
  }

  const ArenaLayout arena =
      lay_out_arena(lifetimes_with(graph, pairs), kCacheLine, std::numeric_limits<std::int64_t>::max() / 2);
  ScratchLayout layout;
  Dims blocks;
  blocks.reserve(arena.block_bytes.size());
  for (const std::int64_t bytes : arena.block_bytes) blocks.push_back(layout.reserve(bytes));
  const std::int64_t shared = layout.reserve(shared_bytes);
  const std::int64_t thread_scratch = layout.reserve(state_.thread_scratch_bytes * threads);
  memory_ = AlignedBuffer(layout.bytes());

  for (TensorId id = 0; id < std::ssize(graph.tensors); ++id) {
    if (graph.tensors[id].role == Role::Constant) continue;
    const Placement& placement = arena.placements[id];
    const std::int64_t offset = blocks.empty() ? 0 : blocks[placement.block] + placement.offset;
    bind(id, memory_.data() + offset);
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
