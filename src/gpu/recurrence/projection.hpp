#pragma once

#include "gpu/recurrence/segment.hpp"

// The first layer's product with its input, for many steps at once, ahead of the recurrence.

namespace recurra::gpu {

/// The floats that one row and step take in each direction: [unit][gate], in whole vectors.
std::int64_t projected_width(const CellGroup& group);

Product projection_product(const CellGroup& group, std::int64_t rows);

/// Projects steps [first_step, first_step + steps) into scratch: [direction, time, row, width], times rising.
Value project_inputs(const Segment& segment, std::int64_t first_step, std::int64_t steps, Workspace& workspace);

}  // namespace recurra::gpu
