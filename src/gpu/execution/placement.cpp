#include "gpu/execution/placement.hpp"

#include <algorithm>
#include <map>

namespace recurra::gpu {
namespace {

// By tensor, with the plan's steps as time. Unused tensors have zero bytes.
std::vector<Lifetime> lifetimes_of(const Plan& plan, std::span<const GeneratedKernel> kernels) {
  std::vector<Lifetime> lifetimes(plan.graph.tensors.size());
  for (int time = 0; time < std::ssize(plan.steps); ++time) {
    const auto use = [&](TensorId tensor) {
      if (tensor == kNoTensor) return;
      Lifetime& lifetime = lifetimes[tensor];
      if (lifetime.bytes == 0) lifetime = {padded_bytes(plan.graph.tensors[tensor].bytes()), time, time};
      lifetime.last = time;
    };
    const Step& step = plan.steps[time];
    use(step.filled.tensor);
    if (step.launch < 0) continue;
    for (const Binding& binding : kernels[step.launch].bindings) use(binding.tensor);
  }
  for (const auto& [key, tensor] : plan.kept) {
    lifetimes[tensor] = {padded_bytes(plan.graph.tensors[tensor].bytes()), 0, static_cast<int>(plan.steps.size())};
  }
  return lifetimes;
}

void place_weights(const Plan& plan, std::span<const Lifetime> lifetimes, WeightStore& store, PlanMemory& memory) {
  std::vector<WeightRequest> requests;
  std::vector<TensorId> requested;
  for (TensorId id = 0; id < std::ssize(lifetimes); ++id) {
    const Tensor& tensor = plan.graph.tensors[id];
    const auto packed = plan.weights.find(id);
    if (lifetimes[id].bytes == 0 || (tensor.role != Role::Constant && packed == plan.weights.end())) continue;
    const bool as_image = is_image(plan.images, id);
    requests.push_back(tensor.role == Role::Constant
                           ? WeightRequest{tensor.constant->digest(), &tensor, nullptr, as_image}
                           : WeightRequest{packed->second.key, &tensor, &packed->second.pack, as_image});
    requested.push_back(id);
  }
  memory.weights = store.acquire(requests);
  for (std::size_t k = 0; k < requested.size(); ++k) memory.locations[requested[k]] = *memory.weights[k];
}

// Tensors of one size take turns in an image.
void place_images(const Plan& plan, std::span<const Lifetime> lifetimes, Device& device, PlanMemory& memory) {
  std::multimap<int, TensorId> by_start;
  for (TensorId id = 0; id < std::ssize(plan.images); ++id) {
    if (plan.images[id] && plan.graph.tensors[id].role == Role::Temporary) by_start.emplace(lifetimes[id].first, id);
  }
  std::map<std::int64_t, std::vector<TensorId>> last_holders;
  for (const auto& [start, id] : by_start) {
    std::vector<TensorId>& holders = last_holders[lifetimes[id].bytes];
    const auto done =
        std::ranges::find_if(holders, [&, now = start](TensorId other) { return lifetimes[other].last < now; });
    if (done != holders.end()) {
      memory.locations[id] = memory.locations[std::exchange(*done, id)];
      continue;
    }
    memory.locations[id].image = allocate_image_for(plan.graph.tensors[id], device);
    memory.own_bytes += lifetimes[id].bytes;
    holders.push_back(id);
  }
}

void place_arena(const Plan& plan, std::vector<Lifetime> lifetimes, Device& device, PlanMemory& memory) {
  for (TensorId id = 0; id < std::ssize(lifetimes); ++id) {
    if (plan.graph.tensors[id].role != Role::Temporary || is_image(plan.images, id)) lifetimes[id].bytes = 0;
  }
  const ArenaLayout layout = lay_out_buffers(lifetimes, device.capabilities());
  std::vector<std::shared_ptr<Buffer>> blocks;
  for (const std::int64_t bytes : layout.block_bytes) {
    blocks.push_back(device.allocate(bytes, Memory::Device));
    memory.own_bytes += bytes;
  }
  for (std::size_t id = 0; id < lifetimes.size(); ++id) {
    if (lifetimes[id].bytes > 0)
      memory.locations[id] = {blocks[layout.placements[id].block], layout.placements[id].offset};
  }
}

}  // namespace

ArenaLayout lay_out_buffers(std::span<const Lifetime> lifetimes, const Capabilities& device) {
  // Tensors start on a cache line even where bindings need not, and no block asks for more memory at once than it must.
  constexpr std::int64_t kLineBytes = 256;
  constexpr std::int64_t kLargestBlock = 1 << 30;
  return lay_out_arena(lifetimes, std::max(binding_alignment(device), kLineBytes),
                       std::min(device.max_allocation_bytes, kLargestBlock));
}

PlanMemory place_tensors(const Plan& plan, std::span<const GeneratedKernel> kernels, const OuterMemory& outer,
                         Context& context) {
  const Graph& graph = plan.graph;
  PlanMemory memory = {std::vector<Location>(graph.tensors.size())};
  for (std::size_t k = 0; k < graph.inputs.size(); ++k) memory.locations[graph.inputs[k].tensor] = outer.inputs[k];
  for (std::size_t k = 0; k < graph.outputs.size(); ++k) memory.locations[graph.outputs[k].tensor] = outer.outputs[k];
  for (std::size_t k = 0; k < graph.persistent.size(); ++k) memory.locations[graph.persistent[k]] = outer.persistent[k];
  std::vector<Lifetime> lifetimes = lifetimes_of(plan, kernels);
  place_weights(plan, lifetimes, context.weights, memory);
  place_images(plan, lifetimes, *context.device, memory);
  place_arena(plan, std::move(lifetimes), *context.device, memory);
  return memory;
}

}  // namespace recurra::gpu
