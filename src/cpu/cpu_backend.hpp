#pragma once

#include <memory>
#include <vector>

#include "plan/backend.hpp"

namespace recurra::cpu {

DeviceDescription describe_device();
std::shared_ptr<Backend> make_backend(const BackendOptions& options);

/// Runs a graph that has no inputs, fused or not, on this thread in fp32. Cheap enough for shape arithmetic.
std::vector<ConstantPtr> evaluate(const Graph& graph);

}  // namespace recurra::cpu
