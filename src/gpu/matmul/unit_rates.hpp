#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "gpu/schedule/candidate.hpp"

namespace recurra::gpu {

/// What one compute unit does in a microsecond. Estimates are fitted on an H100, and scale with these elsewhere.
struct UnitRates {
  explicit UnitRates(const Capabilities& device)
      : multiply_adds(device.gflops * 500 / device.compute_units),
        matrix_multiply_adds(std::max(device.matrix_gflops, device.gflops) * 500 / device.compute_units),
        cached_bytes(device.memory_gb_per_s * 2000 / device.compute_units),
        slowness(std::max(1.0, kFittedMultiplyAdds / multiply_adds)) {}

  static constexpr double kFittedMultiplyAdds = 200000;

  double multiply_adds;
  double matrix_multiply_adds;
  double cached_bytes;  ///< From the cache that all units share.
  double slowness;      ///< How many times longer than on an H100 other work takes.
};

inline std::int64_t shared_bytes(std::span<const SharedArray> arrays) {
  const auto components = [](std::string_view type) { return type.ends_with('4') ? 4 : type.ends_with('2') ? 2 : 1; };
  std::int64_t bytes = 0;
  for (const SharedArray& array : arrays) bytes += round_up(4 * array.count * components(array.type), 16);
  return bytes;
}

}  // namespace recurra::gpu
