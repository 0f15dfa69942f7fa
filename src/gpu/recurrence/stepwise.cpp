#include "gpu/recurrence/stepwise.hpp"

#include <algorithm>

#include "gpu/recurrence/projection.hpp"
#include "gpu/recurrence/step_launches.hpp"

namespace recurra::gpu {
namespace {

// Of the largest scratch tensor.
std::int64_t floats_per_row_step(const Segment& segment, const StepwisePlan& plan) {
  const CellGroup& group = *segment.group;
  const std::int64_t projected = plan.projected ? group.directions * projected_width(group) : 0;
  if (!plan.tiling.packs_values) return projected;
  const std::int64_t packed = packed_words(gate_product(group, segment.batch(), plan.projected), plan.tiling);
  return std::max(projected, ceil_div(packed, segment.batch()));
}

void run_rows(const Segment& segment, const StepwisePlan& plan, std::int64_t chunk, Workspace& workspace) {
  const std::int64_t steps = segment.group->steps;
  // Beside the segment's own: weights, parameters, the mailbox, and one for packed operands or between beats.
  StateCarrier states(segment, steps == 1 && can_bind_states(segment, 4, workspace.target.device), workspace);
  StepLaunches launches(segment, plan, workspace);
  for (std::int64_t first = 0; first < steps; first += chunk) {
    launches.run_chunk(first, std::min(chunk, steps - first), states);
  }
  states.finish();
}

}  // namespace

std::vector<StepwisePlan> stepwise_plans(const CellGroup& group, const Target& target) {
  const Cell& cell = group.first();
  const int launches = group.phases() + (cell.projection ? 1 : 0) + (cell.has_norm() ? 1 : 0);
  std::vector<StepwisePlan> plans;
  for (const bool projected : {false, true}) {
    if (projected && (group.steps < 2 || cell.input_size == 0 || cell.has_norm())) continue;
    for (const Tiling& tiling : product_tilings(gate_product(group, group.batch, projected), target)) {
      plans.push_back({projected, tiling, tiling.estimate_us * launches});
    }
  }
  return plans;
}

void run_stepwise(const Segment& segment, const StepwisePlan& plan, Workspace& workspace) {
  const Piece most = {workspace.target.device.max_groups[0], segment.group->steps};
  const Piece piece = largest_piece(segment, most, floats_per_row_step(segment, plan), workspace);
  for (std::int64_t row = 0; row < segment.batch(); row += piece.rows) {
    run_rows(segment.rows(row, std::min(piece.rows, segment.batch() - row)), plan, piece.steps, workspace);
  }
}

}  // namespace recurra::gpu
