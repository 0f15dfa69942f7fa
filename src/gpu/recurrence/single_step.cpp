#include <algorithm>
#include <array>

#include "gpu/recurrence/layout.hpp"

// How kernels/single_step.kernel divides a workgroup's shared memory and registers.

namespace recurra::gpu {
namespace {

// For one operand's values on their way: the most that leaves room for weights.
constexpr std::array kStageRegisters = {48, 24, 16};
// Fewer threads on a line read too little of each piece of the cache that they touch.
constexpr int kFewestLineThreads = 4;

// The kernel is spelled out in full, and compilers stop unrolling long loops. A software driver spells out each matrix
// too, and is slow to compile many.
constexpr int kMostStages = 6;
constexpr int kMostStageTiles = 64;
constexpr int kMostProducts = 768;
constexpr int kMostSoftwareProducts = 32;

bool is_short_enough(const Layout& layout, const Capabilities& device) {
  const int products = (layout.input_run + layout.hidden_run) * layout.weight_tiles * (2 * layout.planes - 1) *
                       divide_up(layout.rows, device.matrix->columns);
  return products <= (device.is_software ? kMostSoftwareProducts : kMostProducts);
}

int stage_registers(const Layout& layout, int tiles, const Capabilities& device) {
  return 8 * divide_up(std::int64_t{tiles} * layout.slices * device.matrix->depth / 8, layout.threads / layout.rows);
}

// As few stages and turns of gates as fit. The layers of a wavefront take their input whole.
bool share_memory(Layout& layout, const CellGroup& group, const Capabilities& device, int registers) {
  layout.hidden_stage = layout.input_stage = 0;
  const auto overflows = [&] { return shared_vectors(layout, group, device).bytes() > device.shared_bytes; };
  while (overflows()) {
    if (layout.gate_rows <= device.matrix->columns) return false;
    layout.gate_rows /= 2;
  }
  const auto divide = [&](int& stage, int run) {
    for (int stages = divide_up(run, kMostStageTiles); stages <= kMostStages; ++stages) {
      stage = divide_up(run, stages);
      if (stage_registers(layout, stage, device) <= registers && !overflows()) return true;
    }
    return false;
  };
  return divide(layout.hidden_stage, layout.hidden_run) && divide(layout.input_stage, layout.input_run) &&
         (group.layers == 1 || layout.input_stage == layout.input_run);
}

// Weights in an eighth of a unit's registers keep it fed, and more only hold up the values. An upper layer of a
// wavefront should have all of its input's by the time that arrives.
bool share_registers(Layout& layout, const CellGroup& group, const Capabilities& device) {
  const int sums = sum_registers(layout, device) * (group.gates() == 3 ? 2 : 1);
  const int hidden = stage_registers(layout, layout.hidden_stage, device);
  const int states = divide_up(layout.rows, layout.threads / layout.units);
  const int working = kBaseRegisters + states + stage_registers(layout, layout.input_stage, device) +
                      (layout.hidden_stage < layout.hidden_run ? sums + hidden : std::max(sums, hidden));
  const int each = weight_registers(layout, group, device);
  const int limit = register_limit(layout, device);
  // Small devices may spill a little rather than have no layout at all.
  if (working + each > (device.groups_run_together ? limit : 2 * limit)) return false;
  const int wanted =
      std::max({2, device.registers_per_unit / 8 / layout.threads / each, group.layers > 1 ? layout.input_run : 0});
  layout.ahead = std::clamp((limit - working) / each, 1, std::min(wanted, layout.input_run + layout.hidden_run));
  layout.registers = std::min(limit, working + each * layout.ahead);
  return true;
}

}  // namespace

bool fit_single_step(Layout& layout, const CellGroup& group, const Capabilities& device, int together) {
  const std::int64_t copies = layout.waits ? together / (group.layers * layout.groups) : device.max_groups[1];
  if (copies == 0 || layout.threads < kFewestLineThreads * layout.rows || !is_short_enough(layout, device))
    return false;
  const auto fits = [&](int registers) {
    return share_memory(layout, group, device, registers) && share_registers(layout, group, device);
  };
  if (std::ranges::none_of(kStageRegisters, fits)) return false;
  layout.group_rows = layout.rows;
  layout.launch_rows = copies * layout.rows;
  layout.step_us = single_step_us(layout, group, device);
  return true;
}

}  // namespace recurra::gpu
