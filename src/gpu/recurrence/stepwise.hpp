#pragma once

#include <vector>

#include "gpu/recurrence/segment.hpp"

// A launch for each beat: a matrix product that ends in the gates. It runs any cell on any device.

namespace recurra::gpu {

struct StepwisePlan {
  bool projected = false;
  Tiling tiling;
  double step_us = 0;
};

/// For a group of one layer.
std::vector<StepwisePlan> stepwise_plans(const CellGroup& group, const Target& target);

void run_stepwise(const Segment& segment, const StepwisePlan& plan, Workspace& workspace);

}  // namespace recurra::gpu
