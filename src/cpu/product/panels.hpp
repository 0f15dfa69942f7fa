#pragma once

#include <cstdint>
#include <span>

#include "cpu/product/weight_format.hpp"

// Both write the first `width` columns as [depth, width], with zeros for any that are missing.

namespace recurra::cpu {

void gather_panel(std::span<const WeightColumn> columns, std::int64_t depth, std::int64_t width, float* panel);
/// For columns that have no floats.
void gather_panel(std::span<const WeightColumn> columns, std::int64_t depth, std::int64_t width, std::int8_t* panel);

}  // namespace recurra::cpu
