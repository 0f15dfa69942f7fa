#include "runtime/streams/placement.hpp"

#include <algorithm>
#include <cmath>

namespace recurra::streams {
namespace {

// Larger work changes no choice, and would only take longer to estimate.
constexpr std::int64_t kMostItems = 4096;
constexpr std::int64_t kMostNodes = 2048;

}  // namespace

std::shared_ptr<Backend> likely_backend(DeviceChooser& devices, std::int64_t file_bytes, std::int64_t streams) {
  if (!devices.is_automatic()) return devices.primary();
  const std::int64_t rows = std::min(streams, kMostItems);
  const auto width = static_cast<std::int64_t>(std::sqrt(static_cast<double>(file_bytes) / sizeof(float))) + 1;
  const auto weights = std::make_shared<const std::vector<float>>(width);
  Graph graph;
  graph.tensors = {
      {Element::F32, rows * width, Role::Input},
      {Element::F32, width, Role::Constant, Constant::from(DataType::Float32, weights->data(), width, weights)},
      {Element::F32, rows * width, Role::Output}};
  graph.inputs = {{0, DataType::Float32, View::dense({rows, width})}};
  graph.outputs = {{2, DataType::Float32, View::dense({rows, width})}};
  graph.nodes = {{MatMul{}, {graph.inputs[0], {1, DataType::Float32, {{width, width}, {0, 1}}}}, graph.outputs}};
  return devices.place(std::move(graph), Transfers::All).backend;
}

std::shared_ptr<Backend> best_backend(DeviceChooser& devices, const Frame& frame, std::int64_t streams,
                                      std::int64_t frames) {
  if (!devices.is_automatic()) return devices.primary();
  const std::int64_t rows = std::min(streams, kMostItems);
  frames = std::min(frames, kMostItems / rows);
  if (frames <= 1) return devices.place(step_graph(frame.graph, frame.links, rows, rows), Transfers::All).backend;
  const ScanPlan plan(frame.graph, frame.links);
  frames = std::min(frames, 1 + kMostNodes / std::max<std::int64_t>(plan.repeated_nodes(), 1));
  return devices.place(scan_graph(plan, frames, rows, rows), Transfers::All).backend;
}

}  // namespace recurra::streams
