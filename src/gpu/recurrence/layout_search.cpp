#include <algorithm>
#include <array>
#include <bit>

#include "gpu/recurrence/layout.hpp"

namespace recurra::gpu {
namespace {

using enum SequenceKernel;

// The search space. A cell's whole hidden size is tried as the units too.
constexpr std::array kUnits = {2, 4, 6, 8, 10, 12, 16, 20, 24, 28, 32, 40, 48, 64, 80, 96, 128};
constexpr std::array kLanes = {1, 2, 4, 8, 16, 32};
constexpr std::array kLaneThreads = {128, 256, 512};
constexpr std::array kLaneRows = {1, 2, 4, 8};
constexpr std::array kMatrixRows = {1, 2, 4, 8, 16, 32};
constexpr std::array kSingleStepRows = {1, 2, 4, 8, 16, 32, 64};
constexpr std::array kSubgroups = {4, 8, 16};
constexpr std::array kWeightTiles = {1, 2, 3, 4, 6, 8};

constexpr int kMostTurns = 16;

class LayoutSearch {
 public:
  LayoutSearch(const CellGroup& group, const Target& target)
      : group_(group),
        device_(target.device),
        has_matrices_(device_.matrix && target.may_use_matrix_units),
        hidden_(static_cast<int>(group.first().hidden_size)),
        cells_(static_cast<int>(group.cells.size())),
        subgroup_(std::max(device_.subgroup_size, 1)),
        spare_registers_(static_cast<int>(target.options.debug.integer("spare_registers", 0))),
        // Where workgroups are not known to run together, layouts that wait are only run on request, by tests.
        together_(device_.groups_run_together
                      ? device_.compute_units
                      : static_cast<int>(target.options.debug.integer("groups_together", 2 * cells_))) {}

  std::vector<Layout> run() {
    for (const bool projected : {true, false}) {
      if (projected && group_.steps == 1) continue;
      try_workgroups({.kernel = Workgroup, .projected = projected});
      for (const int units : kUnits) {
        if (units < hidden_) try_resident({.projected = projected, .units = units});
      }
      if (hidden_ > 1) try_resident({.projected = projected, .units = static_cast<int>(round_up(hidden_, 16)) / 2});
      if (has_matrices_) {
        try_matrices({.projected = projected, .units = static_cast<int>(round_up(hidden_, device_.matrix->depth))});
      }
    }
    return std::move(layouts_);
  }

 private:
  void try_workgroups(Layout layout) {
    layout.units = static_cast<int>(round_up(hidden_, 4));
    for (const int lanes : kLanes) {
      if (lanes > std::min(subgroup_, 8) || 4 * lanes > std::max<std::int64_t>(layout.units, input_depth(layout)))
        break;
      layout.lanes = layout.slices = lanes;
      layout.ahead = std::max(1, (hidden_ > 64 || group_.steps == 1 ? 2 : 4) / lanes);
      // Tiny cells fill a subgroup with several rows.
      const int row_threads = layout.units * lanes;
      layout.rows = group_.batch > device_.compute_units ? std::max(1, 64 / row_threads) : 1;
      layout.threads = static_cast<int>(round_up(std::int64_t{layout.rows} * row_threads, subgroup_));
      add(layout);
    }
  }

  void try_resident(const Layout& layout) {
    if (std::ranges::find(tried_, std::pair{layout.projected, layout.units}) != tried_.end()) return;
    tried_.emplace_back(layout.projected, layout.units);
    if (group_.steps * group_.phases() > 1 && cells_ * divide_up(hidden_, layout.units) > together_) return;
    try_lanes(layout);
    if (has_matrices_) try_matrices(layout);
  }

  void try_lanes(Layout layout) {
    layout.kernel = Lanes;
    const int quads = divide_up(std::max<std::int64_t>(hidden_, input_depth(layout)), 4);
    for (const int lanes : kLanes) {
      if (lanes > subgroup_) break;
      layout.lanes = lanes;
      layout.slices = 0;
      for (const int threads : kLaneThreads) {
        // The fewest slices that give the same run.
        const int most = std::min(threads / layout.units, quads) / lanes * lanes;
        if (most == 0) continue;
        const int slices = static_cast<int>(round_up(divide_up(quads, divide_up(quads, most)), lanes));
        if (slices == layout.slices || slices / lanes > 32) continue;
        layout.slices = slices;
        layout.threads = static_cast<int>(round_up(std::int64_t{layout.units} * slices, std::max(subgroup_, 8)));
        for (const int rows : kLaneRows) {
          layout.rows = rows;
          add(layout);
        }
      }
    }
  }

  void try_matrices(Layout layout) {
    layout.kernel = Matrices;
    layout.planes = group_.precision == Precision::Fp16 ? 1 : 2;
    const int tiles = divide_up(std::int64_t{layout.units} * group_.gates(), device_.matrix->rows);
    const int depth_tiles = divide_up(std::max<std::int64_t>(hidden_, input_depth(layout)), device_.matrix->depth);
    for (const int weight_tiles : kWeightTiles) {
      layout.weight_tiles = weight_tiles;
      layout.blocks = divide_up(tiles, weight_tiles);
      if (6 * layout.blocks * weight_tiles > 7 * tiles) continue;
      layout.slices = 0;
      for (const int subgroups : kSubgroups) {
        const int most = std::min(subgroups / layout.blocks, depth_tiles);
        if (most == 0 || divide_up(depth_tiles, divide_up(depth_tiles, most)) == layout.slices) continue;
        layout.slices = divide_up(depth_tiles, divide_up(depth_tiles, most));
        layout.threads = layout.blocks * layout.slices * subgroup_;
        for (const int rows : kMatrixRows) {
          layout.rows = rows;
          add(layout);
        }
        if (group_.steps * group_.phases() == 1) try_single_step(layout);
      }
    }
  }

  void try_single_step(Layout layout) {
    layout.kernel = SingleStep;
    for (const int rows : kSingleStepRows) {
      layout.rows = rows;
      if (rows < 2 * group_.batch) add(layout);
    }
  }

  std::int64_t input_depth(const Layout& layout) const {
    return std::max<std::int64_t>(layout.projected ? 0 : group_.first().input_size, group_.layers > 1 ? hidden_ : 0);
  }

  void add(Layout layout) {
    if (layout.threads > device_.max_threads || layout.threads < std::max(layout.units, layout.rows)) return;
    layout.groups = divide_up(passed_units(layout, group_, device_), layout.units);
    if (layout.kernel == Lanes && layout.groups == 1) return;
    layout.exchanges = layout.groups > 1 && group_.steps * group_.phases() > 1;
    layout.waits = layout.exchanges || group_.layers > 1;
    const std::int64_t depth = std::int64_t{layout.slices} * run_depth(layout, device_);
    layout.input_run = divide_up(input_depth(layout), depth);
    layout.hidden_run = divide_up(hidden_, depth);
    layout.gate_rows = layout.rows;
    if (layout.kernel == SingleStep) {
      if (fit_single_step(layout, group_, device_, together_)) layouts_.push_back(layout);
      return;
    }
    if (!share_rows(layout) || !share_registers(layout)) return;
    layout.prefetch_steps = prefetch_steps(layout);
    estimate(layout, group_, device_);
    layouts_.push_back(layout);
  }

  // Spreads the batch over copies of the cells, then over turns, then over launches.
  bool share_rows(Layout& layout) const {
    const int places = layout.waits ? together_ : std::max(device_.compute_units, cells_ * layout.groups);
    const std::int64_t copies = places / (cells_ * layout.groups);
    if (copies == 0) return false;
    std::int64_t wanted = ceil_div(group_.batch, copies);
    // Wider turns than the batch needs only do more work.
    if (layout.kernel != Workgroup && layout.rows >= 2 * wanted) return false;
    const bool takes_turns = layout.groups > 1;
    if (takes_turns && wanted > layout.rows && layout.rows < (layout.kernel == Matrices ? 8 : 2)) return false;

    layout.turns = takes_turns ? static_cast<int>(std::bit_ceil<std::uint64_t>(ceil_div(wanted, layout.rows))) : 1;
    layout.turns = std::min(layout.turns, kMostTurns);
    while (shared_vectors(layout, group_, device_).bytes() > device_.shared_bytes) {
      if (layout.turns == 1) return false;
      layout.turns /= 2;
    }
    const std::int64_t capacity = std::int64_t{layout.turns} * layout.rows;
    if (layout.kernel == Workgroup) wanted = capacity;
    layout.group_rows = ceil_div(wanted, ceil_div(wanted, capacity));
    layout.launch_rows = layout.group_rows * (layout.waits ? copies : device_.max_groups[1]);
    return true;
  }

  // As many as take a thread two loads and a small part of the cache. An input that stays in the cache needs none.
  int prefetch_steps(const Layout& layout) const {
    constexpr std::int64_t kMostSteps = 32;
    constexpr std::int64_t kMostSectors = 1 << 17;
    constexpr std::int64_t kCachedSectors = 1 << 18;
    if (layout.kernel == Workgroup || group_.steps <= kMostSteps) return 0;
    const std::int64_t sectors = line_sectors(layout, group_);
    const std::int64_t touchers = std::int64_t{layout.threads} * (layout.projected ? 1 : layout.groups);
    const std::int64_t step_sectors =
        sectors * group_.batch * group_.directions * (layout.projected ? layout.groups : 1);
    const std::int64_t steps =
        std::min({kMostSteps, 2 * touchers / (sectors * layout.turns * layout.rows), kMostSectors / step_sectors});
    return steps < 4 || step_sectors * group_.steps <= kCachedSectors
               ? 0
               : static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(steps)));
  }

  int working_registers(const Layout& layout) const {
    if (layout.kernel == Workgroup) {
      const int inputs = divide_up(std::int64_t{layout.lanes} * layout.ahead * layout.input_run, layout.units);
      return kBaseRegisters + 8 * layout.ahead + 4 * inputs;
    }
    const int line_threads = layout.threads / layout.rows;
    const int passed = divide_up(passed_vectors(layout, group_, device_), line_threads);
    const int outer = layout.projected ? 0 : divide_up(divide_up(group_.first().input_size, 4), line_threads);
    const int inputs = std::max(outer, group_.layers > 1 ? passed : 0);
    const int projected = layout.projected ? 8 * divide_up(layout.rows, layout.threads / layout.units) : 0;
    return kBaseRegisters + sum_registers(layout, device_) + 4 * inputs + (layout.exchanges ? 4 * passed : 0) +
           projected;
  }

  // Keeps as much of the weights as fits, those for h first: the input's are read while h is in flight.
  bool share_registers(Layout& layout) const {
    const int limit = register_limit(layout, device_);
    const int each = weight_registers(layout, group_, device_);
    const int working = working_registers(layout) + spare_registers_;
    const int total = layout.input_run + layout.hidden_run;
    int kept = (limit - working) / each;
    if (kept < total) {
      // Small devices may spill a little rather than have no layout at all.
      if (working > 2 * limit || (kept < 0 && device_.groups_run_together)) return false;
      layout.streamed = each <= 16 && kept > 4 && total - kept > 2 ? 2 : 1;
      kept = std::max(kept - layout.streamed, 0);
    }
    const auto keep = [&](int run) {
      const int count = run <= kept ? run : std::max(run - static_cast<int>(round_up(run - kept, layout.streamed)), 0);
      kept -= count;
      return count;
    };
    layout.hidden_kept = keep(layout.hidden_run);
    layout.input_kept = keep(layout.input_run);
    if ((layout.input_run - layout.input_kept) % layout.streamed != 0) layout.streamed = 1;
    layout.registers = std::min(limit, working + each * total);
    return true;
  }

  const CellGroup& group_;
  const Capabilities& device_;
  bool has_matrices_;
  int hidden_;
  int cells_;
  int subgroup_;
  int spare_registers_;
  int together_;
  std::vector<std::pair<bool, int>> tried_;
  std::vector<Layout> layouts_;
};

}  // namespace

std::vector<Layout> sequence_layouts(const CellGroup& group, const Target& target) {
  return LayoutSearch(group, target).run();
}

}  // namespace recurra::gpu
