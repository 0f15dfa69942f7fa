#pragma once

#include <cstdint>
#include <vector>

namespace recurra {

/// Floats that are stored as int8 multiples of a step. Each run of elements has one step, and the steps repeat.
struct Quantized {
  const std::int8_t* multiples = nullptr;
  std::vector<float> steps;
  std::int64_t run = 1;

  float step_at(std::int64_t element) const { return steps[static_cast<std::size_t>(element / run) % steps.size()]; }
  float at(std::int64_t element) const { return static_cast<float>(multiples[element]) * step_at(element); }
};

}  // namespace recurra
