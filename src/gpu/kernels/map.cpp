#include <algorithm>
#include <numeric>

#include "gpu/codegen/operands.hpp"
#include "gpu/kernels/candidates.hpp"
#include "gpu/kernels/launch_helpers.hpp"
#include "graph/text.hpp"

namespace recurra::gpu {
namespace {

constexpr std::int64_t kTileColumns = 32;
constexpr std::int64_t kShortestTiledAxis = 16;

// Traffic relative to aligned vectors.
constexpr double kScalarCost = 1.4;
constexpr double kUnalignedFoursCost = 1.7;
constexpr double kTiledCost = 1.25;
constexpr double kUntiledTransposeCost = 3;

// The axis along which an input is contiguous, if the outputs, in memory order, are along another.
std::optional<int> transposed_axis(const Formula& formula) {
  const Dims& shape = formula.outputs[0].shape();
  const int last = static_cast<int>(shape.size()) - 1;
  if (last < 1 || shape[last] < kShortestTiledAxis) return std::nullopt;
  for (const Value& input : formula.inputs) {
    if (std::abs(input.view.strides[last]) < 8) continue;
    const auto axis = static_cast<int>(memory_order(input.view, 0, last + 1).back());
    if (axis != last && shape[axis] >= kShortestTiledAxis) return axis;
  }
  return std::nullopt;
}

void tile(Formula& formula, int row_axis) {
  const int rank = formula.outputs[0].rank();
  Dims order(rank - 1 - row_axis);
  std::iota(order.begin(), order.end(), row_axis + 1);
  order.back() = row_axis;
  reorder(formula.inputs, order);
  reorder(formula.outputs, order);
  formula.indices = {rank - 2, 1, 1};
  formula.in_fours = 2;
}

Launch tiles_launch(Formula formula, int threads) {
  const Value& output = formula.outputs[0];
  const std::int64_t rows = output.shape()[output.rank() - 2];
  const std::int64_t columns = output.shape().back();
  Launch launch = {.files = {"gpu/kernels/map_tiles.kernel"}, .threads = threads};
  launch.groups = {ceil_div(columns, kTileColumns), ceil_div(rows, threads / 8), output.count() / (rows * columns)};
  add_argument(launch, "rows", rows);
  add_argument(launch, "columns", columns);
  formula.name = "elements";
  launch.formulas.push_back(std::move(formula));
  return launch;
}

bool writes_texels(const Formula& formula, const Graph& graph) {
  const Value& output = formula.outputs[0];
  return formula.in_fours && moves_in_fours(output, formula.indices, *formula.in_fours, graph.tensor(output));
}

}  // namespace

bool transposes(const Formula& formula) { return transposed_axis(formula).has_value(); }

Formula in_memory_order(Formula formula, const Graph& graph) {
  const Dims order = memory_order(formula.outputs[0].view, 0, formula.outputs[0].rank());
  std::vector<View> views;
  for (auto* values : {&formula.inputs, &formula.outputs}) {
    reorder(*values, order);
    for (Value& value : *values) views.push_back(std::move(value.view));
  }
  coalesce(views);
  auto view = views.begin();
  for (auto* values : {&formula.inputs, &formula.outputs}) {
    for (Value& value : *values) value.view = std::move(*view++);
  }
  formula.indices = {formula.outputs[0].rank()};
  formula.in_fours = 0;
  if (!writes_texels(formula, graph)) formula.in_fours.reset();
  return formula;
}

Launch map_launch(Formula formula, int threads, const Capabilities& device) {
  const std::int64_t count = formula.outputs[0].count();
  Launch launch = {.files = {"gpu/kernels/map.kernel"}, .threads = threads};
  launch.groups[0] = ceil_div(count, std::int64_t{threads} * (formula.in_fours ? 4 : 1));
  launch.estimate_us = device.launch_us + traffic_us(formula.inputs, device) + traffic_us(formula.outputs, device);
  add_argument(launch, "count", count);
  formula.name = "elements";
  launch.formulas.push_back(std::move(formula));
  return launch;
}

std::vector<Candidate> map_candidates(const Node& node, const Target& target) {
  const Capabilities& device = target.device;
  const Expression& expression = std::get<Map>(node.primitive).expression;
  const Formula ordered = in_memory_order({"", node.inputs, expression, node.outputs}, target.graph);
  const bool needs_texels = target.options.storage == Storage::Image && ordered.in_fours;
  const double traffic = traffic_us(node, device);
  const double arithmetic = arithmetic_us(expression, node.outputs[0].count(), device);

  std::vector<Candidate> candidates;
  const auto offer = [&](const char* kernel, Formula variant, double cost) {
    if (needs_texels && !writes_texels(variant, target.graph)) {
      candidates.push_back({kernel, {}, "an image is written in whole texels"});
      return;
    }
    const auto formula = std::make_shared<const Formula>(std::move(variant));
    const double estimate = device.launch_us + cost * traffic + arithmetic;
    for (const int threads : kGroupSizes) {
      if (threads > device.max_threads) continue;
      candidates.push_back({kernel, {{"threads", threads}}, {}, estimate, false, [=, &device](Schedule& schedule) {
                              Launch launch = formula->indices.size() > 1 ? tiles_launch(*formula, threads)
                                                                          : map_launch(*formula, threads, device);
                              launch.estimate_us = estimate;
                              schedule.launch(std::move(launch));
                            }});
    }
  };

  const std::optional<int> row_axis = transposed_axis(ordered);
  const double order_cost = row_axis ? kUntiledTransposeCost : 1;
  Formula variant = ordered;
  variant.in_fours = 0;
  offer("fours", variant, order_cost * (ordered.in_fours ? 1 : kUnalignedFoursCost));
  variant.in_fours.reset();
  offer("single", variant, order_cost * kScalarCost);
  if (row_axis) {
    tile(variant, *row_axis);
    offer("tiles", std::move(variant), kTiledCost);
  } else {
    candidates.push_back({"tiles", {}, "no input runs across the output"});
  }
  return candidates;
}

}  // namespace recurra::gpu
