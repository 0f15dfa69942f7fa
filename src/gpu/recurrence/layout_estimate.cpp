#include <algorithm>
#include <bit>
#include <cmath>

#include "gpu/matmul/unit_rates.hpp"
#include "gpu/recurrence/layout.hpp"

namespace recurra::gpu {

void estimate(Layout& layout, const CellGroup& group, const Capabilities& device) {
  using enum SequenceKernel;
  const UnitRates rates(device);
  const double cycle_us = rates.slowness / 1900;
  const double warps = std::ceil(layout.threads / 32.0);
  const double rounds = std::ceil(warps / 4);
  const double gates = group.gates();
  const double rows = layout.kernel == Workgroup ? 1 : layout.rows;
  const double levels = std::countr_zero(static_cast<unsigned>(layout.lanes));
  const double value_tiles = std::ceil(rows / 8);
  const double products = layout.planes == 2 ? 3 : 1;
  double each = std::max(rounds * 4 * gates, warps * 2.5) * rows;
  double each_bytes = 16.0 * gates * layout.threads;
  if (layout.kernel == Matrices) {
    each = std::max({rounds * 7 * layout.weight_tiles * products * value_tiles,
                     warps * 2.5 * layout.planes * value_tiles, 18 * layout.planes * 1.0});
    each_bytes = 512.0 * layout.weight_tiles * layout.planes * warps;
  }
  const double streamed_bytes =
      each_bytes * (layout.input_run + layout.hidden_run - layout.input_kept - layout.hidden_kept);
  const double streaming =
      streamed_bytes > 170000 ? each_bytes / 22 : each_bytes / (layout.kernel == Matrices ? 50 : 90);
  const double input = each * layout.input_run + (streaming + 30) * (layout.input_run - layout.input_kept);
  const double hidden = each * layout.hidden_run + (streaming + 30) * (layout.hidden_run - layout.hidden_kept);
  const double shuffles = levels * (25 + warps * 4 * rows);
  const double transcendentals = gates == 4 ? 10 : 2 * gates;

  double cycles = 0;
  const double turns = std::ceil(static_cast<double>(layout.group_rows) / layout.rows);
  if (layout.kernel == Workgroup) {
    cycles = 190 + 0.8 * input + hidden + shuffles + rounds * (20 + 6 * transcendentals);
  } else {
    const double parts = layout.slices / static_cast<double>(layout.lanes);
    const double gate_warps = std::ceil(rows * layout.units / 32);
    double gating = 250 + parts * (5 + gate_warps * 4) + std::ceil(gate_warps / 4) * (40 + 8 * transcendentals);
    if (layout.kernel == Matrices) gating += 4 * warps * layout.weight_tiles * value_tiles;
    const double passed = 16.0 * rows * static_cast<double>(passed_vectors(layout, group, device));
    double fetched = layout.exchanges || group.steps == 1 ? passed : 0;
    if (layout.input_run > 0)
      fetched += std::max(layout.projected ? 0 : 4.0 * rows * group.first().input_size, group.layers > 1 ? passed : 0);
    const double path = hidden + shuffles + gating + fetched / 40;
    const double flight = layout.exchanges ? 900 + 3.0 * layout.groups : 0;
    cycles = std::max(turns * (path + input + (layout.exchanges ? 150 : 0)), path + std::hypot(flight, input));
  }
  const double copies = std::ceil(static_cast<double>(std::min(group.batch, layout.launch_rows)) / layout.group_rows);
  const double in_turn = std::ceil(copies * layout.groups * group.cells.size() / device.compute_units);
  const double together =
      std::clamp(std::floor(device.registers_per_unit / (1.1 * layout.threads * layout.registers)), 1.0, 16.0);
  const double busy = layout.kernel == Workgroup ? (cycles - 190 - 25 * levels) * warps / (4 * rounds) : 0.6 * cycles;
  cycles = std::max(std::ceil(in_turn / together) * cycles, in_turn * busy);
  layout.step_us = cycles * cycle_us * group.phases();
  const double lag = (group.layers - 1) * (layout.kernel == Workgroup ? 2.0 * layout.lanes * layout.ahead + 4 : 3);
  layout.start_us = device.launch_us * (layout.waits ? 1.5 : 1) + 1.5 + lag * layout.step_us +
                    in_turn * each_bytes * (layout.input_kept + layout.hidden_kept) / rates.cached_bytes;
}

}  // namespace recurra::gpu
