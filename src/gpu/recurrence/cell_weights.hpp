#pragma once

#include <cstdint>

#include "graph/cell.hpp"

namespace recurra::gpu {

/// Copies one row of a weight matrix. Absent weights leave `values` as they are.
void read_row(const Weights& weights, std::int64_t row, float* values);

/// Which of a unit's four sums (see kernels/cell_step.h) takes a gate's product with the input.
inline int input_slot(const Cell& cell, int gate) { return cell.gates.size() == 3 && gate == 2 ? 3 : gate; }

/// Writes eight floats into zeroed memory: a unit's four biases and its three peepholes.
void write_unit_parameters(const Cell& cell, std::int64_t unit, float* parameters);

}  // namespace recurra::gpu
