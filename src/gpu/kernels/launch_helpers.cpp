#include "gpu/kernels/launch_helpers.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <numeric>

namespace recurra::gpu {
namespace {

constexpr std::int64_t kFarthest = std::numeric_limits<std::int64_t>::max();

std::int64_t distance_along(const View& view, std::int64_t axis) {
  return view.shape[axis] <= 1 || view.strides[axis] == 0 ? kFarthest : std::abs(view.strides[axis]);
}

}  // namespace

int usual_threads(const Capabilities& device) {
  const auto* found = std::ranges::find_if(kGroupSizes, [&](int threads) { return threads <= device.max_threads; });
  return found != kGroupSizes.end() ? *found : static_cast<int>(std::bit_floor<unsigned>(device.max_threads));
}

double traffic_us(std::span<const Value> values, const Capabilities& device) {
  double bytes = 0;
  for (const Value& value : values) {
    if (!value || value.count() == 0) continue;
    const Extent reach = extent(value.view);
    const std::int64_t elements = std::min(value.count(), reach.highest - reach.lowest + 1);
    bytes += static_cast<double>(elements) * static_cast<double>(byte_size(value.element()));
  }
  return bytes / (device.memory_gb_per_s * 1e3);
}

double traffic_us(const Node& node, const Capabilities& device) {
  return traffic_us(node.inputs, device) + traffic_us(node.outputs, device);
}

double arithmetic_us(const Expression& expression, std::int64_t count, const Capabilities& device) {
  double instructions = 4;
  for (const Term& term : expression.terms) {
    const bool is_series = term.op >= ScalarOp::Sqrt && term.op <= ScalarOp::Erf;
    instructions += is_series || (term.op >= ScalarOp::Div && term.op <= ScalarOp::Pow) ? 25 : 1.5;
  }
  return 2 * instructions * static_cast<double>(count) / (device.gflops * 1e3);
}

Dims memory_order(const View& view, int first, int count) {
  Dims order(count);
  std::iota(order.begin(), order.end(), first);
  std::ranges::stable_sort(order, std::greater{}, [&](std::int64_t axis) { return distance_along(view, axis); });
  return order;
}

void reorder(Value& value, const Dims& order) {
  if (!value || std::ranges::is_sorted(order)) return;
  const View before = value.view;
  std::int64_t place = std::ranges::min(order);
  for (const std::int64_t axis : order) {
    value.view.shape[place] = before.shape[axis];
    value.view.strides[place++] = before.strides[axis];
  }
}

void reorder(std::span<Value> values, const Dims& order) {
  for (Value& value : values) reorder(value, order);
}

std::int64_t shortest_stride(const View& view, int first, int count) {
  std::int64_t shortest = kFarthest;
  for (int axis = first; axis < first + count; ++axis) shortest = std::min(shortest, distance_along(view, axis));
  return shortest;
}

void add_argument(Launch& launch, std::string name, std::int64_t word) {
  launch.arguments.emplace_back(std::move(name), static_cast<std::uint32_t>(word));
}

void use_elements(Launch& launch, Element element) {
  launch.files = {"gpu/kernels/math/floats.h", "gpu/kernels/math/integers.h", "gpu/kernels/elements.h"};
  launch.constants.emplace_back("ELEMENT", static_cast<int>(element));
}

void use_lanes(Launch& launch, std::int64_t items, int lanes, bool lanes_are_neighbours) {
  launch.files.emplace_back("gpu/kernels/lanes.h");
  launch.constants.emplace_back("LANES_ARE_NEIGHBOURS", lanes_are_neighbours);
  add_argument(launch, "lane_shift", std::countr_zero(static_cast<unsigned>(lanes)));
  launch.groups[0] = ceil_div(items, launch.threads / lanes);
}

DataType type_holding(Element element) {
  if (element == Element::F32) return DataType::Float32;
  return element == Element::I32 ? DataType::Int32 : DataType::Int64;
}

Combine combine_of(Reduction reduction) {
  if (reduction == Reduction::Sum) return Combine::Add;
  if (reduction == Reduction::Product) return Combine::Mul;
  return reduction == Reduction::Max || reduction == Reduction::ArgMax ? Combine::Max : Combine::Min;
}

}  // namespace recurra::gpu
