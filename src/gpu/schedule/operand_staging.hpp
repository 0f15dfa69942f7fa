#pragma once

#include <vector>

#include "gpu/schedule/candidate.hpp"

namespace recurra::gpu {

/// If `launch` needs more bindings than the device has, moves its smallest operands into one scratch tensor.
/// The copies in are run at once. Those out are returned, to be run after the launch.
std::vector<Node> stage_surplus_operands(Launch& launch, const Target& target, Schedule& schedule);

}  // namespace recurra::gpu
