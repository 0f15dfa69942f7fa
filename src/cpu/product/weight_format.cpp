#include "cpu/product/weight_format.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>

namespace recurra::cpu {
namespace {

/// Fewer weights stay in the cache anyway, where widening them would only cost time.
constexpr std::int64_t kLeastToNarrow = 16384;

/// Whether each value is an int8 times `step`, as nearly as rounding to float leaves it.
bool are_multiples(std::span<const float> values, float step) {
  constexpr float kRounder = 0x1.8p23F;
  constexpr float kTolerance = 2 * std::numeric_limits<float>::epsilon();
  const float inverse = 1 / step;
  const auto all_fit = [&](std::span<const float> part) {
    int misfits = 0;
    for (const float value : part) {
      const float multiple = (value * inverse + kRounder) - kRounder;
      const bool close = std::abs(multiple * step - value) <= kTolerance * std::abs(value);
      misfits += static_cast<int>(!close) + static_cast<int>(multiple < -128) + static_cast<int>(multiple > 127);
    }
    return misfits == 0;
  };
  return all_fit(values.first(std::min<std::size_t>(values.size(), 4))) && all_fit(values);
}

/// Columns often share a step, so that of the last one is tried first.
std::optional<float> int8_step(std::span<const float> values, float last_step) {
  if (are_multiples(values, last_step)) return last_step;
  const float largest = largest_magnitude(values);
  for (int multiple = 127; multiple >= 0; --multiple) {
    const float step = largest / static_cast<float>(multiple == 0 ? 128 : multiple);
    if (std::isnormal(step) && are_multiples(values, step)) return step;
  }
  return {};
}

std::optional<float> exact_half_scale(std::span<const float> values, float /*last_scale*/) {
  const auto is_half = [](float value) {
    const float units = value * 0x1p24F;
    return (std::bit_cast<std::uint32_t>(value) & 0x1FFF) == 0 && std::abs(value) <= 65504 &&
           units == std::trunc(units);
  };
  return std::ranges::all_of(values, is_half) ? std::optional(1.0F) : std::nullopt;
}

/// A power of two that brings the values far from half's overflow and from its denormals.
std::optional<float> rounded_half_scale(std::span<const float> values, float /*last_scale*/) {
  const float largest = largest_magnitude(values);
  if (!std::isfinite(largest)) return {};
  return std::ldexp(1.0F, std::max(std::ilogb(largest), -100) - 8);
}

/// Fixed point errs in proportion to the largest weight, and a sum's rounding to the usual one times the depth's root.
std::optional<float> fixed_point_scale(std::span<const float> values, float /*last_scale*/) {
  const float largest = largest_magnitude(values);
  const float total = std::transform_reduce(values.begin(), values.end(), 0.0F, std::plus(),
                                            [](float value) { return std::abs(value); });
  const float allowed = 2 * std::max(total, 1.0F) / std::sqrt(static_cast<float>(values.size()));
  if (!std::isfinite(total) || largest > allowed) return {};
  return std::max(largest, 0x1p-60F) / kLargestFixed24;
}

/// Empty if `find` has none for some column.
std::vector<float> find_scales(std::span<const WeightColumn> columns, std::int64_t depth,
                               std::optional<float> (*find)(std::span<const float>, float)) {
  std::vector<float> scales;
  std::vector<float> values(depth);
  std::optional<float> scale = 1;
  for (const WeightColumn& column : columns) {
    if (find == int8_step && column.multiples != nullptr) {
      scale = column.step;
    } else {
      const bool in_place = column.start != nullptr && column.is_dense;
      for (std::int64_t k = 0; !in_place && k < depth; ++k) values[k] = column.is_zero() ? 0 : column.at(k);
      scale = find({in_place ? column.start : values.data(), values.size()}, *scale);
      if (!scale) return {};
    }
    scales.push_back(*scale);
  }
  return scales;
}

}  // namespace

float largest_magnitude(std::span<const float> values) {
  std::int32_t bits = 0;
  for (const float value : values) bits = std::max(bits, std::bit_cast<std::int32_t>(std::abs(value)));
  return std::bit_cast<float>(bits);
}

ColumnSource::ColumnSource(const Constant& constant, std::span<const std::int64_t> depths)
    : constant_(constant), depths_(depths.data()) {
  if (!depths.empty()) reach_ = {std::ranges::min(depths), std::ranges::max(depths)};
  for (std::int64_t k = 0; k < std::ssize(depths); ++k) is_dense_ = is_dense_ && depths[k] == k;
}

WeightColumn ColumnSource::at(std::int64_t element) const {
  const Quantized* stored = constant_.quantized();
  if (stored != nullptr && (element + reach_.lowest) / stored->run == (element + reach_.highest) / stored->run) {
    // Packing may divide by the step.
    const float step = stored->step_at(element + reach_.lowest);
    if (std::isnormal(step)) return {nullptr, depths_, stored->multiples + element, step, is_dense_};
  }
  return {constant_.as<float>() + element, depths_, nullptr, 1, is_dense_};
}

WeightEncoding choose_encoding(std::span<const WeightColumn> columns, std::int64_t depth, Precision precision) {
  if (std::ssize(columns) * depth < kLeastToNarrow) return {};
  if (auto steps = find_scales(columns, depth, int8_step); !steps.empty())
    return {WeightFormat::Int8, std::move(steps)};
  auto scales = find_scales(columns, depth, precision == Precision::Fp16 ? rounded_half_scale : exact_half_scale);
  return {scales.empty() ? WeightFormat::Float : WeightFormat::Half, std::move(scales)};
}

std::optional<WeightEncoding> fixed_point_encoding(std::span<const WeightColumn> columns, std::int64_t depth) {
  std::vector<float> scales = find_scales(columns, depth, fixed_point_scale);
  if (scales.empty()) return {};
  return WeightEncoding{WeightFormat::Fixed24, std::move(scales)};
}

}  // namespace recurra::cpu
