#include "cpu/recurrence/packed_cell.hpp"

#include <algorithm>
#include <optional>
#include <span>

#include "cpu/grid.hpp"
#include "cpu/recurrence/cell_parts.hpp"

namespace recurra::cpu {
namespace {

/// Calls visit(gate, unit, column) for every unit of every gate.
template <class Visit>
void for_each_column(std::int64_t gates, std::int64_t units, std::int64_t lanes, const Visit& visit) {
  for (std::int64_t gate = 0; gate < gates; ++gate) {
    for (std::int64_t unit = 0; unit < units; ++unit)
      visit(gate, unit, (unit / lanes * gates + gate) * lanes + unit % lanes);
  }
}

class Packer {
 public:
  Packer(const Cell& cell, Precision precision, std::int64_t lanes)
      : cell_(cell), precision_(precision), lanes_(lanes) {}

  /// `matrices` are each [units, depth].
  CellPhase phase(const std::vector<const Weights*>& matrices, std::int64_t units, std::int64_t depth) const {
    const auto gates = std::ssize(matrices);
    std::vector<Dims> depths(gates);
    std::vector<std::optional<ColumnSource>> sources(gates);
    for (std::int64_t gate = 0; gate < gates; ++gate) {
      if (!*matrices[gate]) continue;
      depths[gate] = multiples(depth, matrices[gate]->view.strides[1]);
      sources[gate].emplace(*matrices[gate]->constant, depths[gate]);
    }
    std::vector<WeightColumn> columns(gates * round_up(units, lanes_));
    for_each_column(gates, units, lanes_, [&](std::int64_t gate, std::int64_t unit, std::int64_t column) {
      const View& view = matrices[gate]->view;
      if (const auto& source = sources[gate]) columns[column] = source->at(view.offset + unit * view.strides[0]);
    });
    return {PackedMatrix(columns, depth, precision_), gates, ceil_div(units, lanes_)};
  }

  CellPhase gate_phase(Weights Gate::*matrix, std::size_t first_gate, std::size_t gates, std::int64_t depth) const {
    std::vector<const Weights*> matrices;
    for (const Gate& gate : std::span(cell_.gates).subspan(first_gate, gates)) matrices.push_back(&(gate.*matrix));
    return phase(matrices, cell_.hidden_size, depth);
  }

  /// value(gate's number, unit) for every gate, interleaved.
  template <class Function>
  std::vector<float> interleave(const Function& value) const {
    const auto gates = std::ssize(cell_.gates);
    std::vector<float> values(gates * round_up(cell_.hidden_size, lanes_));
    for_each_column(gates, cell_.hidden_size, lanes_, [&](std::int64_t gate, std::int64_t unit, std::int64_t column) {
      values[column] = value(gate, unit);
    });
    return values;
  }

  std::vector<float> interleave(Weights Gate::*vector) const {
    return interleave([&](std::int64_t gate, std::int64_t unit) { return (cell_.gates[gate].*vector).at(unit); });
  }

 private:
  const Cell& cell_;
  Precision precision_;
  std::int64_t lanes_;
};

}  // namespace

PackedCell::PackedCell(const Cell& cell, Precision precision)
    : settings(gate_settings(cell)),
      lanes(product_kernels().lanes),
      units(cell.hidden_size),
      outputs(cell.output_size()),
      projection_clip(cell.projection_clip) {
  const Packer packer(cell, precision, lanes);
  input = packer.gate_phase(&Gate::input, 0, cell.gates.size(), cell.input_size);
  (cell.has_norm() ? norm_biases : input.bias) =
      packer.interleave([&](std::int64_t gate, std::int64_t unit) { return input_bias(cell, gate, unit); });
  if (cell.has_peepholes()) peepholes = packer.interleave(&Gate::peephole);
  if (cell.has_norm()) norm_scales = packer.interleave(&Gate::norm_scale);

  for (const GateGroup& group : gate_groups(cell)) {
    phases.push_back(packer.gate_phase(&Gate::recurrent, group.first, group.count, outputs));
    phases.back().finish = group.finish;
  }
  if (cell.kind == CellKind::Gru) {
    phases[0].bias =
        packer.interleave([&](std::int64_t gate, std::int64_t unit) { return recurrent_bias(cell, gate, unit); });
  }
  if (cell.projection) {
    phases.push_back(packer.phase({&cell.projection}, outputs, units));
    phases.back().bias.resize(round_up(outputs, lanes));
    for (std::int64_t output = 0; output < outputs; ++output)
      phases.back().bias[output] = cell.projection_bias.at(output);
  }
}

}  // namespace recurra::cpu
