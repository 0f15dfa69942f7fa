#include <algorithm>
#include <cmath>

#include "gpu/codegen/header_writer.hpp"
#include "gpu/kernels/candidates.hpp"
#include "gpu/kernels/launch_helpers.hpp"

namespace recurra::gpu {
namespace {

/// Threads that share a row.
constexpr std::array<int, 6> kLaneCounts = {1, 4, 16, 64, 128, 256};
constexpr double kStepUs = 0.08;

Launch accumulate_launch(const Node& node, int lanes, const Capabilities& device) {
  Value source = node.inputs[0];
  Value result = node.outputs[0];
  const int row_rank = source.rank() - 1;
  const Dims order = memory_order(source.view, 0, row_rank);
  reorder(source, order);
  reorder(result, order);
  const std::int64_t rows = source.count() / source.shape().back();

  Launch launch = {.threads = usual_threads(device)};
  use_elements(launch, source.element());
  use_lanes(launch, rows, lanes, shortest_stride(source.view, row_rank, 1) < shortest_stride(source.view, 0, row_rank));
  launch.files.emplace_back("gpu/kernels/accumulate.kernel");
  launch.constants.emplace_back("COMBINE",
                                static_cast<int>(combine_of(std::get<Accumulate>(node.primitive).reduction)));
  add_argument(launch, "rows", rows);
  add_argument(launch, "row_length", source.shape().back());
  launch.loaders.push_back({"source", source, {row_rank, 1}});
  launch.storers.push_back(
      {.name = "result", .value = result, .indices = {row_rank, 1}, .result = source.element(), .singly = true});
  launch.shared.push_back({"totals", type_of(source.element()), launch.threads});
  return launch;
}

}  // namespace

std::vector<Candidate> accumulate_candidates(const Node& node, const Target& target) {
  const Capabilities& device = target.device;
  const std::int64_t length = node.inputs[0].shape().back();
  const std::int64_t rows = node.inputs[0].count() / length;
  const int threads = usual_threads(device);
  std::vector<Candidate> candidates;
  for (const int lanes : kLaneCounts) {
    if (lanes > threads) break;
    const char* kernel = lanes == 1 ? "threads" : "groups";
    if (lanes < threads && length > lanes * kLongestLoop) {
      candidates.push_back({kernel, {}, "rows are too long for so few threads"});
      continue;
    }
    const double waves =
        std::max(1.0, static_cast<double>(rows * lanes) / static_cast<double>(resident_threads(device)));
    const double steps = static_cast<double>(ceil_div(length, lanes) * (lanes > 1 ? 2 : 1)) + std::log2(lanes);
    const double estimate = device.launch_us + 2 * traffic_us(node, device) + waves * steps * kStepUs;
    candidates.push_back({kernel, {{"lanes", lanes}}, {}, estimate, false, [&, lanes, estimate](Schedule& schedule) {
                            Launch launch = accumulate_launch(node, lanes, device);
                            launch.estimate_us = estimate;
                            schedule.launch(std::move(launch));
                          }});
  }
  return candidates;
}

}  // namespace recurra::gpu
