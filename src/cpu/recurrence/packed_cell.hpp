#pragma once

#include <vector>

#include "cpu/kernels/gates.hpp"
#include "cpu/product/crossed_product.hpp"
#include "graph/cell.hpp"

namespace recurra::cpu {

/// One product and what follows it. A step is one or two of these.
struct CellPhase {
  std::shared_ptr<const PackedMatrix> weights;
  std::int64_t gates = 1;        ///< Vectors of sums for each vector of results.
  std::int64_t vectors = 0;      ///< Of results.
  std::vector<float> bias;       ///< May be empty.
  GateRoutine finish = nullptr;  ///< Absent for a projection.
  std::int64_t first_gate = 0;
  std::shared_ptr<const CrossedColumns> crossed;  ///< Absent if the product is plain.
};

/// How many rows a plan multiplies at once.
struct CellRows {
  std::int64_t input = 0;
  std::int64_t step = 0;
};

/// A cell's weights with the gates interleaved: a vector of units of each gate, then the next vector of each.
/// Any stretch of units is then one stretch of columns, whose gates can run as soon as it is multiplied.
struct PackedCell {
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

/// Plans share each matrix that they want in the same format.
std::shared_ptr<const PackedCell> pack_cell(const Cell& cell, CellRows rows, const StepOptions& options);

/// Beyond this, h would magnify the error of weights in fixed point. Only an initial h can make it so large.
constexpr float kLargestFixedPointState = 32;
/// Does what a recurrent phase's weights do, slowly, from the cell's own.
void multiply_unpacked(const Cell& cell, const CellPhase& phase, const Product& product, std::int64_t first_vector);

}  // namespace recurra::cpu
