#pragma once

#include <vector>

#include "cpu/kernels/gates.hpp"

// A Cell, in the terms of the gate kernels.

namespace recurra::cpu {

GateSettings gate_settings(const Cell& cell);

/// Whether every sum goes straight into a sigmoid or tanh, where an error counts against 1 rather than against the sum.
bool has_squashed_sums(const Cell& cell);
/// Whether that is so, and no step makes h larger than 1 or than it was.
bool has_bounded_output(const Cell& cell);

/// Gates whose recurrent products are computed together, and what follows them. A step runs one or two groups.
struct GateGroup {
  std::int64_t first;
  std::int64_t count;
  GateRoutine finish;
};
std::vector<GateGroup> gate_groups(const Cell& cell);

/// Both biases go with W x, except one that a reset gate scales.
float input_bias(const Cell& cell, std::int64_t gate, std::int64_t unit);
float recurrent_bias(const Cell& cell, std::int64_t gate, std::int64_t unit);

}  // namespace recurra::cpu
