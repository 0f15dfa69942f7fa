#include "graph/operations/resize.hpp"

#include <algorithm>
#include <cmath>

#include "graph/operations/elementwise.hpp"
#include "graph/operations/indexing.hpp"
#include "graph/operations/tables.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra {
namespace {

/// The filter at `distance` from its centre. The cubic one is Keys's.
double filter(const Interpolation& interpolation, double distance) {
  const double a = interpolation.cubic_coefficient;
  if (!interpolation.cubic) return std::max(0.0, 1 - distance);
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * a : 0;
}

std::int64_t last_position(const Value& x, std::int64_t axis) {
  return std::max<std::int64_t>(0, x.shape()[normalize_axis(axis, x.rank())] - 1);
}

}  // namespace

Value resize_nearest(Builder& builder, const Value& x, std::int64_t axis, Dims positions) {
  const std::int64_t last = last_position(x, axis);
  for (std::int64_t& position : positions) position = std::clamp<std::int64_t>(position, 0, last);
  return take(builder, x, builder.integers(positions), axis);
}

Value interpolate(Builder& builder, const Value& x, std::int64_t axis, std::span<const double> coordinates,
                  const Interpolation& interpolation) {
  constexpr double kFar = 0x1p40;
  const double stretch = std::max(1.0, interpolation.stretch);
  if (stretch > kFar || !std::ranges::all_of(coordinates, [](double place) { return std::abs(place) < kFar; })) {
    fail("expected finite coordinates and scales to resize axis {} of shape {}", axis, to_string(x.shape()));
  }
  if (stretch == 1 && std::ranges::all_of(coordinates, [](double place) { return place == std::floor(place); })) {
    return resize_nearest(builder, x, axis, Dims(coordinates.begin(), coordinates.end()));
  }

  const int index = normalize_axis(axis, x.rank());
  const std::int64_t last = last_position(x, axis);
  const double support = stretch * (interpolation.cubic ? 2 : 1);
  Dims shape = {std::ssize(coordinates), static_cast<std::int64_t>(std::ceil(2 * support))};
  Dims positions;
  std::vector<float> weights;
  weights.reserve(table_size(shape));
  for (const double place : coordinates) {
    const auto first = static_cast<std::int64_t>(std::floor(place - support)) + 1;
    double total = 0;
    for (std::int64_t tap = first; tap < first + shape[1]; ++tap) {
      positions.push_back(std::clamp<std::int64_t>(tap, 0, last));
      const bool excluded = interpolation.exclude_outside && positions.back() != tap;
      const double weight = excluded ? 0 : filter(interpolation, std::abs(static_cast<double>(tap) - place) / stretch);
      weights.push_back(static_cast<float>(weight));
      total += weight;
    }
    if (total == 0) continue;
    for (float& weight : std::span(weights).last(shape[1])) weight = static_cast<float>(weight / total);
  }

  const Value taps = take(builder, x, builder.reshape(builder.integers(positions), shape), index);
  shape.resize(taps.rank() - index, 1);
  Value factors = builder.floats(weights, shape);
  factors.type = x.type;
  return builder.reduce(Reduction::Sum, multiply(builder, taps, factors), {index + 1});
}

}  // namespace recurra
