#pragma once

#include <span>

#include "cpu/step.hpp"

namespace recurra::cpu {

/// For a reduction that is not the request's own node. `values` are its inputs, then its output.
std::unique_ptr<Step> make_reduce_step(const Reduce& reduce, std::span<const Value> values, const StepRequest& request);

}  // namespace recurra::cpu
