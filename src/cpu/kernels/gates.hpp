#pragma once

#include <cstdint>

#include "graph/cell.hpp"

namespace recurra::cpu {

/// What cells/gates.h needs of a Cell.
struct GateSettings {
  Activation gate;
  Activation candidate;
  Activation state;
  Coupling coupling = Coupling::None;
  float gate_clip = 0;
  float cell_clip = 0;
};

/// Gate g of a row's vector v is at start + row * row_stride + v * vector_stride + g * gate_stride.
struct GateSums {
  float* start = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t vector_stride = 0;
  std::int64_t gate_stride = 0;

  float* at(std::int64_t row, std::int64_t vector) const { return start + row * row_stride + vector * vector_stride; }
};

/// One step of a cell for some rows and vectors of state. Usually a row is one of the batch and the lanes are hidden
/// units, but nothing here minds if it is the other way round.
struct GateBlock {
  const GateSettings* settings = nullptr;
  std::int64_t rows = 0;
  std::int64_t vectors = 0;
  GateSums input;      ///< W x, with the biases that no gate scales.
  GateSums recurrent;  ///< R h. Both are used up.
  const float* previous = nullptr;
  float* h = nullptr;
  float* c = nullptr;
  std::int64_t state_stride = 0;  ///< Between rows of those three.

  // Laid out as one row of `input`. Each may be absent.
  const float* peepholes = nullptr;
  const float* norm_scales = nullptr;
  const float* norm_biases = nullptr;
  std::int64_t units = 0;  ///< Normalisation needs whole rows, of this many units.
};
using GateRoutine = void (*)(const GateBlock& block);

enum class GatePhase : std::uint8_t {
  Rnn,
  Lstm,
  NormalizedLstm,
  Gru,
  GruReset,      // From the sums of update and reset, writes reset * previous to h.
  GruCandidate,  // From the sum of the candidate, ends that step.
};

/// `plain` promises sigmoid gates and tanh elsewhere, with no clips, coupling or peepholes.
GateRoutine find_gates(GatePhase phase, bool plain);

}  // namespace recurra::cpu
