#pragma once

#include <string>

#include "gpu/schedule/candidate.hpp"

namespace recurra::gpu {

/// "matmul [8, 64] x [64, 32] -> [8, 32]".
std::string problem_name(const Node& node);
/// The name, with all else that a kernel's time depends on. The values of weights and the names of nodes are not in it.
std::string problem_key(const Node& node, const Target& target);
/// The key of a whole graph's choice of storage.
std::string storage_key(const Target& target);

}  // namespace recurra::gpu
