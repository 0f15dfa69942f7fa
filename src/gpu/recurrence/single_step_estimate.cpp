#include <algorithm>
#include <cmath>

#include "gpu/matmul/unit_rates.hpp"
#include "gpu/recurrence/layout.hpp"

// Costs are microseconds of an H200, fitted by least squares to whole calls of 1,400 layouts on drawn shapes. A call's
// estimate is typically within 3%.

namespace recurra::gpu {
namespace {

// The other kernels' estimates are fitted to timestamps, and count this much more for each layer than a whole call
// shows. These must too, or they would win unfairly.
constexpr double kLayerSurchargeUs = 3;
// A launch in a whole call, against the device's stated cost.
constexpr double kLaunchShare = 0.73;
// In the layouts fitted. Each further one takes time to start, and holds up every barrier.
constexpr double kUsualWarps = 10;

class Estimator {
 public:
  Estimator(const Layout& layout, const CellGroup& group, const Capabilities& device)
      : layout_(layout),
        group_(group),
        device_(device),
        warps_(ceiling(layout.threads, 32)),
        line_threads_(std::floor(static_cast<double>(layout.threads) / layout.rows)),
        row_groups_(ceiling(std::min(group.batch, layout.launch_rows), layout.rows)),
        workgroups_(row_groups_ * layout.groups * group.cells.size()),
        in_turn_(ceiling(workgroups_, device.compute_units)) {}

  double kernel_us() const {
    const double work = std::hypot(fetching_us(), multiplying_us()) + gates_us();
    const double stages =
        ceiling(layout_.hidden_run, layout_.hidden_stage) + ceiling(layout_.input_run, layout_.input_stage);
    const double waves =
        ceiling(in_turn_, 2 * layout_.threads * layout_.registers <= device_.registers_per_unit ? 2 : 1);
    return waves * (0.37 * stages + 0.06 * (warps_ - kUsualWarps) + work) + (in_turn_ - waves) * 0.78 * work +
           (group_.layers - 1) * upper_layer_us() + rereading_us();
  }

 private:
  double run() const { return layout_.input_run + layout_.hidden_run; }
  double weight_kilobytes() const { return 0.512 * run() * warps_ * layout_.weight_tiles * layout_.planes; }

  // Rows that are not whole quads come float by float.
  double fetching_us() const {
    double values = 0;
    for (const std::int64_t width : {group_.first().input_size, group_.first().hidden_size}) {
      values += 0.004 * layout_.rows * width * (0.01 + 0.043 / line_threads_ + (width % 4 == 0 ? 0 : 0.018));
    }
    return (0.01 * weight_kilobytes() + values) * (1 + 0.33 * std::min(workgroups_ / device_.compute_units, 1.0));
  }

  double multiplying_us() const {
    const double products = ceiling(warps_, 4) * layout_.weight_tiles * (2 * layout_.planes - 1);
    return run() * ceiling(layout_.rows, 8) * (0.0046 * products + 0.00049 * warps_ * layout_.planes);
  }

  double gates_us() const {
    const double items = ceiling(layout_.gate_rows, std::min(layout_.threads / layout_.units, layout_.gate_rows));
    const double parts = layout_.slices * (group_.gates() == 3 ? 2 : 1);
    return ceiling(layout_.rows, layout_.gate_rows) * (0.11 + items * (0.035 + 0.013 * parts)) +
           0.00043 * layout_.rows * layout_.units;
  }

  // How much later a layer of a wavefront ends than the one below.
  double upper_layer_us() const {
    const double passed_kilobytes = 0.002 * layout_.rows * group_.first().hidden_size * layout_.planes;
    return 1.2 + passed_kilobytes * (0.022 + 0.12 / line_threads_) + 0.91 * multiplying_us() + gates_us();
  }

  // Weights that overflow the cache come from memory again for later rows.
  double rereading_us() const {
    constexpr double kCachedMegabytes = 25;
    const double megabytes = weight_kilobytes() * layout_.groups * group_.cells.size() / 1000;
    return 0.083 * megabytes * std::clamp(megabytes / kCachedMegabytes - 1, 0.0, 1.0) *
           (std::min(row_groups_, in_turn_) - 1);
  }

  const Layout& layout_;
  const CellGroup& group_;
  const Capabilities& device_;
  double warps_;
  double line_threads_;
  double row_groups_;
  double workgroups_;
  double in_turn_;  // The workgroups of each unit.
};

}  // namespace

double single_step_us(const Layout& layout, const CellGroup& group, const Capabilities& device) {
  const double kernel_us = Estimator(layout, group, device).kernel_us() + kLayerSurchargeUs * group.layers;
  return kLaunchShare * device.launch_us + UnitRates(device).slowness * kernel_us;
}

}  // namespace recurra::gpu
