#pragma once

#include <array>
#include <optional>

#include "gpu/schedule/candidate.hpp"

namespace recurra::gpu {

/// If no kernel can take `node` as it is, runs nodes that together do its work and returns true. That is so when an
/// operand exceeds a binding or an index 2^30, for a Scatter that has data to copy first, and for an Accumulate whose
/// rows are too long for one workgroup.
bool run_in_parts(const Node& node, const Target& target, Schedule& schedule);

/// Two independent nodes with about half the work each, if there are such.
std::optional<std::array<Node, 2>> independent_halves(const Node& node);

}  // namespace recurra::gpu
