#include "cpu/recurrence/cell_parts.hpp"

namespace recurra::cpu {
namespace {

bool has_default_activations(const Cell& cell) {
  return cell.gate_activation.kind == ActivationKind::Sigmoid &&
         cell.candidate_activation.kind == ActivationKind::Tanh && cell.state_activation.kind == ActivationKind::Tanh;
}

bool has_plain_gates(const Cell& cell) {
  return has_default_activations(cell) && cell.coupling == Coupling::None && cell.gate_clip <= 0 &&
         cell.cell_clip <= 0 && !cell.has_peepholes();
}

bool has_scaled_bias(const Cell& cell, std::int64_t gate) { return cell.kind == CellKind::Gru && gate == 2; }

}  // namespace

GateSettings gate_settings(const Cell& cell) {
  return {cell.gate_activation, cell.candidate_activation, cell.state_activation, cell.coupling, cell.gate_clip,
          cell.cell_clip};
}

bool has_squashed_sums(const Cell& cell) { return has_default_activations(cell) && !cell.has_norm(); }

bool has_bounded_output(const Cell& cell) { return has_squashed_sums(cell) && !cell.projection; }

std::vector<GateGroup> gate_groups(const Cell& cell) {
  const auto finish = [&](GatePhase phase) { return find_gates(phase, has_plain_gates(cell)); };
  if (cell.kind == CellKind::Rnn) return {{0, 1, finish(GatePhase::Rnn)}};
  if (cell.kind == CellKind::Lstm)
    return {{0, 4, finish(cell.has_norm() ? GatePhase::NormalizedLstm : GatePhase::Lstm)}};
  if (cell.kind == CellKind::Gru) return {{0, 3, finish(GatePhase::Gru)}};
  return {{0, 2, finish(GatePhase::GruReset)}, {2, 1, finish(GatePhase::GruCandidate)}};
}

float input_bias(const Cell& cell, std::int64_t gate, std::int64_t unit) {
  const Gate& weights = cell.gates[gate];
  return weights.input_bias.at(unit) + (has_scaled_bias(cell, gate) ? 0 : weights.recurrent_bias.at(unit));
}

float recurrent_bias(const Cell& cell, std::int64_t gate, std::int64_t unit) {
  return has_scaled_bias(cell, gate) ? cell.gates[gate].recurrent_bias.at(unit) : 0;
}

}  // namespace recurra::cpu
