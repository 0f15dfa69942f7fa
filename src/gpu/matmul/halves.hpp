#pragma once

#include <cstdint>
#include <span>

// The host's side of kernels/halves.h.

namespace recurra::gpu {

/// The largest finite magnitude among `values`, or `so_far`.
float largest_magnitude(float so_far, std::span<const float> values);

/// The power of two that weights are divided by before they become halves, so that they use fp16's whole range.
float half_scale(float largest);

/// Writes values / scale as halves. `low`, unless empty, gets what rounding left over, as the kernels scale it.
void to_halves(std::span<const float> values, float scale, std::span<std::uint16_t> high, std::span<std::uint16_t> low);

}  // namespace recurra::gpu
