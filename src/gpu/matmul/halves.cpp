#include "gpu/matmul/halves.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "graph/element.hpp"

namespace recurra::gpu {
namespace {

constexpr float kLowScale = 2048;

}  // namespace

float largest_magnitude(float so_far, std::span<const float> values) {
  for (const float value : values) {
    const float size = std::abs(value);
    if (size > so_far && size <= std::numeric_limits<float>::max()) so_far = size;
  }
  return so_far;
}

float half_scale(float largest) {
  int exponent = 0;
  std::frexp(largest, &exponent);
  return std::ldexp(1.0F, std::max(exponent - 14, -100));
}

void to_halves(std::span<const float> values, float scale, std::span<std::uint16_t> high,
               std::span<std::uint16_t> low) {
  std::vector<float> scaled(values.size());
  std::ranges::transform(values, scaled.begin(), [factor = 1 / scale](float value) { return value * factor; });
  from_elements(DataType::Float16, scaled.data(), high.data(), scaled.size());
  if (low.empty()) return;
  std::vector<float> rounded(values.size());
  to_elements(DataType::Float16, high.data(), rounded.data(), rounded.size());
  for (std::size_t i = 0; i < scaled.size(); ++i) scaled[i] = (scaled[i] - rounded[i]) * kLowScale;
  from_elements(DataType::Float16, scaled.data(), low.data(), scaled.size());
}

}  // namespace recurra::gpu
