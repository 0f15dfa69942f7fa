#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "gpu/execution/context.hpp"
#include "gpu/schedule/plan.hpp"
#include "plan/arena.hpp"

namespace recurra::gpu {

/// Memory that outlasts a plan, in the order of the graph's own lists.
struct OuterMemory {
  std::span<const Location> inputs;
  std::span<const Location> outputs;
  std::span<const Location> persistent;
};

/// Memory for every tensor that a plan's steps use.
struct PlanMemory {
  std::vector<Location> locations;  ///< By tensor.
  std::vector<std::shared_ptr<const Location>> weights;
  std::int64_t own_bytes = 0;  ///< Of the arena and its images.
};

/// Lays lifetimes out in buffers that the device can allocate.
ArenaLayout lay_out_buffers(std::span<const Lifetime> lifetimes, const Capabilities& device);

/// `kernels` has one for each of the plan's launches.
PlanMemory place_tensors(const Plan& plan, std::span<const GeneratedKernel> kernels, const OuterMemory& outer,
                         Context& context);

}  // namespace recurra::gpu
