#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "gpu/matmul/unit_rates.hpp"
#include "gpu/recurrence/layout.hpp"

// Costs are cycles of an H100, fitted by least squares to some thousands of layouts timed on drawn shapes. A step's
// estimate is typically within 13%. `tune_log=1` prints estimates beside measured times.

namespace recurra::gpu {
namespace {

using enum SequenceKernel;

constexpr double kCyclesPerUs = 1900;
constexpr double kUnitCacheKilobytes = 140;

struct KernelCosts {
  double turn;           // Barriers and the loop.
  double multiply;       // A quad of one gate, or a matrix, for each subgroup of a scheduler.
  double read_values;    // From shared memory, for each subgroup.
  double input_share;    // What is left of the input's product where it fills the gaps of the gates.
  double near_kilobyte;  // Of weights read again from the unit's own cache.
  double fetch;          // Each vector that a thread fetches.
  double single_step;    // A turn that also loads and stores its state.
  double wavefront;      // Passing h to the layer above.
  double busy_share;     // Of a step, which another workgroup on the unit cannot use.
};

// In the order of SequenceKernel.
constexpr std::array<KernelCosts, 3> kCosts = {{
    {300, 7.2, 0.36, 0.47, 4.4, 0, 0, 680, 0.95},
    {67, 5.4, 0.46, 1, 6.9, 160, 25, 18, 0.71},
    {280, 6.3, 0.99, 1, 15, 49, 610, 160, 0.36},
}};

// The share of `size` that does not fit in `room`.
double beyond(double size, double room) { return size > room ? 1 - room / size : 0; }

class Estimator {
 public:
  Estimator(const Layout& layout, const CellGroup& group, const Capabilities& device)
      : layout_(layout),
        group_(group),
        device_(device),
        costs_(kCosts[static_cast<std::size_t>(layout.kernel)]),
        warps_(ceiling(layout.threads, 32)),
        rounds_(ceiling(warps_, 4)),
        rows_(layout.kernel == Workgroup ? 1 : layout.rows),
        planes_(std::max(layout.planes, 1)),
        workgroups_(ceiling(std::min(group.batch, layout.launch_rows), layout.group_rows) * layout.groups *
                    group.cells.size()),
        in_turn_(ceiling(workgroups_, device.compute_units)),
        waves_(ceiling(
            in_turn_,
            std::clamp(std::floor(device.registers_per_unit / (1.1 * layout.threads * layout.registers)), 1.0, 16.0))),
        gate_lines_(std::clamp(layout.threads / layout.units, 1, layout.rows)),
        gate_items_(ceiling(layout.rows, gate_lines_)) {}

  double step_cycles() const {
    const double each = product_cycles();
    const double streaming = streaming_cycles();
    const double input =
        costs_.input_share * each * layout_.input_run + streaming * (layout_.input_run - layout_.input_kept);
    const double shuffle = (layout_.kernel == Workgroup ? 0 : 47) + 2.5 * warps_ * rows_;
    const double shuffles = std::countr_zero(static_cast<unsigned>(layout_.lanes)) * shuffle;
    const double hidden = each * layout_.hidden_run + streaming * (layout_.hidden_run - layout_.hidden_kept) + shuffles;
    const double wavefront = group_.layers > 1 ? costs_.wavefront : 0;
    double alone = costs_.turn + input + hidden + wavefront / chunk();
    double busy = (input + hidden) * warps_ / (4 * rounds_);
    if (layout_.kernel != Workgroup) alone = busy = resident_cycles(input, hidden) + wavefront;
    return (waves_ * alone + (in_turn_ - waves_) * costs_.busy_share * busy) * group_.phases() + memory_cycles();
  }

  /// Loading the weights and the code, which is longer for each weight kept.
  double start_us() const {
    const int kept = layout_.input_kept + layout_.hidden_kept;
    const double uses = layout_.kernel == Matrices ? layout_.weight_tiles * planes_ : rows_ * chunk();
    return waves_ *
               (0.39 + (layout_.input_run > 0 ? 1.7 : 0) + 0.024 * uses * kept + 0.18 * layout_.turns * gate_items_) +
           0.012 * in_turn_ * weight_kilobytes() * kept;
  }

  bool overflows_unit_cache() const { return streamed_kilobytes() > kUnitCacheKilobytes; }

  /// The steps by which the last layer ends late.
  double lag() const { return layout_.kernel == Workgroup ? chunk() * (2 * group_.layers - 1.3) : group_.layers - 1; }

 private:
  double chunk() const { return layout_.kernel == Workgroup ? layout_.lanes * layout_.ahead : 1; }

  // A workgroup's weights for one quad or tile of a run.
  double weight_kilobytes() const {
    return (layout_.kernel == Matrices ? 512 * layout_.weight_tiles * planes_ * warps_
                                       : 16.0 * group_.gates() * layout_.threads) /
           1000;
  }

  double streamed_kilobytes() const {
    return weight_kilobytes() * (layout_.input_run + layout_.hidden_run - layout_.input_kept - layout_.hidden_kept);
  }

  // Of one quad or tile of a run.
  double product_cycles() const {
    if (layout_.kernel != Matrices) {
      return (costs_.multiply * rounds_ * group_.gates() + costs_.read_values * warps_) * rows_;
    }
    const double value_tiles = ceiling(rows_, 8);
    return (costs_.multiply * rounds_ * layout_.weight_tiles * value_tiles + 10) * (2 * planes_ - 1) +
           costs_.read_values * warps_ * planes_ * value_tiles;
  }

  // Reading one quad or tile again: from the unit's cache while all fit there, then the shared one, then memory.
  double streaming_cycles() const {
    constexpr double kSharedCacheKilobytes = 32000;
    const double each = weight_kilobytes();
    const double own = streamed_kilobytes();
    const double near = (layout_.kernel == Workgroup ? 0 : 42.0 / layout_.streamed) + costs_.near_kilobyte * each;
    const double crowding = std::min(workgroups_ / device_.compute_units, 1.0);
    const double far = std::hypot(300.0 / layout_.streamed, each * (5.4 + 16 * crowding)) *
                       (1 + 1.5 * beyond(own * layout_.groups * group_.cells.size(), kSharedCacheKilobytes));
    return near + beyond(own, kUnitCacheKilobytes) * std::max(far - near, 0.0);
  }

  // A long input, or its projection, does not stay in the cache.
  double memory_cycles() const {
    constexpr double kCachedKilobytes = 15000;
    const Cell& cell = group_.first();
    const auto width = layout_.projected ? group_.gates() * cell.hidden_size * group_.directions : cell.input_size;
    const double kilobytes = 0.004 * group_.batch * width;
    const double latency = layout_.prefetch_steps > 0 ? 0 : 290;
    return group_.steps == 1
               ? 0
               : (latency + 0.028 * kilobytes) * std::clamp(kilobytes * group_.steps / kCachedKilobytes - 1, 0.0, 1.0);
  }

  double loads(double vectors) const { return ceiling(vectors, std::floor(layout_.threads / rows_)); }

  // Fetching a turn's input, and in a single step its h too. Rows that are not whole quads come float by float.
  double staging_cycles() const {
    const Cell& cell = group_.first();
    const double outer = layout_.projected ? 0 : ceiling(cell.input_size, 4);
    const double opening = group_.steps == 1 ? ceiling(cell.hidden_size, 4) : 0;
    const double inner = group_.layers > 1 ? passed_vectors(layout_, group_, device_) : 0;
    const double vectors = std::max(outer, inner) + opening;
    const double ragged = (cell.input_size % 4 != 0 ? outer : 0) + (cell.hidden_size % 4 != 0 ? opening : 0);
    return costs_.fetch * loads(vectors) + 0.098 * vectors * rows_ * planes_ + 86 * loads(ragged) +
           1.2 * ragged * rows_ + (layout_.projected ? 2.5 * gate_items_ : 0);
  }

  double resident_cycles(double input, double hidden) const {
    const double gate_warps = ceiling(gate_lines_ * layout_.units, 32);
    const double parts = static_cast<double>(layout_.slices) / layout_.lanes;
    const double gates = gate_items_ * (230 + parts * (10 + 6.7 * gate_warps) + 44 * ceiling(gate_warps, 4));
    const double polled = layout_.exchanges ? passed_vectors(layout_, group_, device_) : 0;
    const double path = costs_.turn + hidden + gates + 38 * loads(polled);
    // An exchange costs more where two workgroups write one sector of the cache, and twice that where more do.
    const int own_bytes = layout_.units * (layout_.kernel == Matrices ? 2 * layout_.planes : 4);
    const double sharing = !layout_.exchanges || own_bytes % 32 == 0 ? 0 : own_bytes >= 16 ? 1 : 2;
    if (!layout_.exchanges || layout_.turns > 1) {
      const double wait = (layout_.exchanges ? 280 : 0) + (group_.layers > 1 ? 310 : 0);
      const double rest = 59 * sharing + (group_.steps == 1 ? costs_.single_step : 0);
      return ceiling(layout_.group_rows, rows_) * (path + staging_cycles() + std::hypot(wait, input) + rest);
    }
    // With no input to multiply, the first poll is at times too early, and costs a second trip. This is the average.
    const double early = layout_.projected ? 130 + 0.59 * workgroups_ : 0;
    const double flight =
        620 + 0.22 * workgroups_ + early + 0.78 * polled * rows_ + 11 * sharing * std::sqrt(layout_.groups);
    return path + 0.57 * staging_cycles() + std::hypot(flight, input);
  }

  const Layout& layout_;
  const CellGroup& group_;
  const Capabilities& device_;
  const KernelCosts& costs_;
  double warps_;
  double rounds_;  // The warps of each of a unit's four schedulers.
  double rows_;
  double planes_;
  double workgroups_;
  double in_turn_;  // The workgroups of each unit, and
  double waves_;    // how many lots of them run one after another.
  double gate_lines_;
  double gate_items_;
};

}  // namespace

void estimate(Layout& layout, const CellGroup& group, const Capabilities& device) {
  const Estimator estimator(layout, group, device);
  const double slowness = UnitRates(device).slowness;
  layout.alternates = estimator.overflows_unit_cache();
  layout.step_us = estimator.step_cycles() * slowness / kCyclesPerUs;
  // In a single step, handing h up takes about as long as the launch that it saves.
  const double launches = group.steps == 1 ? 1 + 0.9 * (group.layers - 1) : 1;
  layout.start_us = launches * device.launch_us + slowness * estimator.start_us() + estimator.lag() * layout.step_us;
  // A kernel that checks its operands' range may report to the host, and the barrier for that shows in so short a call.
  if (group.steps == 1 && layout.uses_matrices()) layout.start_us += 0.25 * device.launch_us;
}

}  // namespace recurra::gpu
