#include "gpu/recurrence/layout.hpp"

#include <algorithm>

namespace recurra::gpu {

std::string_view Layout::name() const {
  if (kernel == SequenceKernel::Workgroup) return "workgroup";
  if (kernel == SequenceKernel::Lanes) return "resident";
  if (kernel == SequenceKernel::SingleStep) return "single_step_matrix";
  return groups == 1 ? "workgroup_matrix" : "resident_matrix";
}

std::vector<std::pair<std::string, int>> Layout::parameters() const {
  return {{"projected", projected}, {"units", units}, {"rows", rows},
          {"slices", slices},       {"lanes", lanes}, {"weight_tiles", weight_tiles}};
}

int register_limit(const Layout& layout, const Capabilities& device) {
  // Each of a unit's four schedulers has a quarter of the registers, and whole subgroups.
  const auto threads = static_cast<int>(round_up(layout.threads, 4 * std::max(device.subgroup_size, 1)));
  return std::min(device.max_registers_per_thread, device.registers_per_unit / threads / 8 * 8);
}

int weight_registers(const Layout& layout, const CellGroup& group, const Capabilities& device) {
  if (!layout.uses_matrices()) return 4 * group.gates();
  return layout.weight_tiles * layout.planes * device.matrix->rows * device.matrix->depth / 2 / device.subgroup_size;
}

int sum_registers(const Layout& layout, const Capabilities& device) {
  if (!layout.uses_matrices()) return 4 * layout.rows;
  return static_cast<int>(round_up(layout.rows, device.matrix->columns)) * layout.planes * layout.weight_tiles *
         device.matrix->rows / device.subgroup_size;
}

int run_depth(const Layout& layout, const Capabilities& device) {
  return layout.uses_matrices() ? device.matrix->depth : 4;
}

std::int64_t passed_units(const Layout& layout, const CellGroup& group, const Capabilities& device) {
  return round_up(group.first().hidden_size, run_depth(layout, device));
}

std::int64_t passed_vectors(const Layout& layout, const CellGroup& group, const Capabilities& device) {
  const std::int64_t units = passed_units(layout, group, device);
  return layout.uses_matrices() ? units * layout.planes / 8 : units / 4;
}

std::int64_t line_sectors(const Layout& layout, const CellGroup& group) {
  return ceil_div(layout.projected ? std::int64_t{layout.units} * group.gates() : group.first().input_size, 8);
}

SharedVectors shared_vectors(const Layout& layout, const CellGroup& group, const Capabilities& device) {
  const std::int64_t rows = layout.rows;
  const std::int64_t slices = layout.slices;
  if (layout.kernel == SequenceKernel::Workgroup) {
    return {rows * layout.lanes * layout.ahead * layout.input_run * slices, 2 * rows * layout.hidden_run * slices};
  }
  const std::int64_t states = layout.turns == 1 ? 0 : ceil_div(layout.turns * rows * layout.units, 2);
  if (layout.kernel == SequenceKernel::Lanes) {
    return {rows * layout.input_run * slices, rows * layout.hidden_run * slices,
            slices / layout.lanes * rows * layout.units, states};
  }
  const MatrixShape& matrix = *device.matrix;
  const std::int64_t lines = round_up(rows, matrix.columns);
  const auto line = [&](int run) { return run == 0 ? 0 : run * slices * layout.planes * matrix.depth / 8 + 1; };
  const int copies = group.gates() == 3 && layout.input_run > 0 ? 2 : 1;
  const std::int64_t partial = copies * slices * round_up(layout.gate_rows, matrix.columns) *
                               (layout.blocks * layout.weight_tiles * matrix.rows / 4 + 1);
  if (layout.kernel == SequenceKernel::SingleStep) {
    return {.staged = std::max(lines * line(std::max(layout.input_stage, layout.hidden_stage)), partial)};
  }
  return {lines * line(layout.input_run), lines * line(layout.hidden_run), partial, states};
}

}  // namespace recurra::gpu
