#include "gpu/recurrence/cell_weights.hpp"

namespace recurra::gpu {

void read_row(const Weights& weights, std::int64_t row, float* values) {
  if (!weights) return;
  const float* first = weights.constant->as<float>() + weights.view.offset + row * weights.view.strides[0];
  const std::int64_t count = weights.view.shape[1];
  const std::int64_t stride = weights.view.strides[1];
  for (std::int64_t k = 0; k < count; ++k) values[k] = first[k * stride];
}

void write_unit_parameters(const Cell& cell, std::int64_t unit, float* parameters) {
  for (int gate = 0; gate < std::ssize(cell.gates); ++gate) {
    parameters[input_slot(cell, gate)] += cell.gates[gate].input_bias.at(unit);
    parameters[gate] += cell.gates[gate].recurrent_bias.at(unit);
  }
  if (cell.kind != CellKind::Lstm) return;
  parameters[4] = cell.gates[0].peephole.at(unit);
  parameters[5] = cell.gates[1].peephole.at(unit);
  parameters[6] = cell.gates[3].peephole.at(unit);
}

}  // namespace recurra::gpu
