#pragma once

#include <vector>

#include "cpu/kernels/gates.hpp"
#include "cpu/product/packed_matrix.hpp"
#include "graph/cell.hpp"

namespace recurra::cpu {

/// One product and what follows it. A step is one or two of these.
struct CellPhase {
  PackedMatrix weights;
  std::int64_t gates = 1;        ///< Vectors of sums for each vector of results.
  std::int64_t vectors = 0;      ///< Of results.
  std::vector<float> bias;       ///< May be empty.
  GateRoutine finish = nullptr;  ///< Absent for a projection.
};

/// A cell's weights with the gates interleaved: a vector of units of each gate, then the next vector of each.
/// Any stretch of units is then one stretch of columns, whose gates can run as soon as it is multiplied.
struct PackedCell {
  PackedCell(const Cell& cell, Precision precision);

  GateSettings settings;
  std::int64_t lanes = 0;
  std::int64_t units = 0;
  std::int64_t outputs = 0;
  float projection_clip = 0;
  CellPhase input;
  std::vector<CellPhase> phases;
  std::vector<float> peepholes;
  std::vector<float> norm_scales;
  std::vector<float> norm_biases;

  std::int64_t input_sums() const { return input.vectors * input.gates * lanes; }
};

}  // namespace recurra::cpu
