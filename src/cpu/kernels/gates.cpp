#include "cpu/kernels/gates.hpp"

#include <cmath>

#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/gates.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace recurra::cpu::HWY_NAMESPACE {
namespace {

using real = Floats;
HWY_INLINE real real_sigmoid(real x) { return vector_sigmoid(x); }
HWY_INLINE real real_tanh(real x) { return vector_tanh(x); }
HWY_INLINE real real_exp(real x) { return vector_exp(x); }
HWY_INLINE real real_softplus(real x) { return vector_softplus(x); }
HWY_INLINE real real_abs(real x) { return hn::Abs(x); }
HWY_INLINE real if_less(real a, real b, real then, real otherwise) {
  return hn::IfThenElse(hn::Lt(a, b), then, otherwise);
}

#undef CELL_FUNCTION
#define CELL_FUNCTION HWY_INLINE
#include "graph/cells/activations.h"

HWY_NOINLINE real apply_activation(const Activation& activation, real x) {
  return activate(static_cast<int>(activation.kind), activation.alpha, activation.beta, x);
}

/// With kPlain every setting is known to the compiler.
template <bool kPlain>
struct Arithmetic {
  const GateSettings& settings;
  const int coupling = kPlain ? 0 : static_cast<int>(settings.coupling);
  const float gate_clip = kPlain ? 0 : settings.gate_clip;
  const float cell_clip = kPlain ? 0 : settings.cell_clip;

  HWY_INLINE real gate_activation(real x) { return kPlain ? real_sigmoid(x) : apply_activation(settings.gate, x); }
  HWY_INLINE real candidate_activation(real x) {
    return kPlain ? real_tanh(x) : apply_activation(settings.candidate, x);
  }
  HWY_INLINE real state_activation(real x) { return kPlain ? real_tanh(x) : apply_activation(settings.state, x); }

#include "graph/cells/gates.h"
};

/// One vector of one row of a block.
struct Slot {
  const GateBlock& block;
  std::int64_t row;
  std::int64_t vector;

  HWY_INLINE float* input(int gate) const { return block.input.at(row, vector) + gate * block.input.gate_stride; }
  HWY_INLINE float* recurrent(int gate) const {
    return block.recurrent.at(row, vector) + gate * block.recurrent.gate_stride;
  }
  HWY_INLINE real sum(int gate) const { return load(input(gate)) + load(recurrent(gate)); }
  HWY_INLINE real parameter(const float* values, int gate) const {
    return load(values + vector * block.input.vector_stride + gate * block.input.gate_stride);
  }
  HWY_INLINE std::int64_t state() const { return row * block.state_stride + vector * kLanes; }

  /// An LSTM gate's sum with its peephole.
  template <bool kPlain>
  HWY_INLINE real peeping_sum(int gate) const {
    if (kPlain || block.peepholes == nullptr) return sum(gate);
    return hn::MulAdd(parameter(block.peepholes, gate), load(block.c + state()), sum(gate));
  }
};

constexpr int kInput = 0, kForget = 1, kCandidate = 2, kOutput = 3;
constexpr int kUpdate = 0, kReset = 1;

/// A phase takes up to two passes, because the processor overlaps short chains of dependent work better than long ones.
template <GatePhase kPhase, bool kPlain>
HWY_INLINE void first_pass(Arithmetic<kPlain>& cell, const Slot& slot) {
  const GateBlock& block = slot.block;
  if constexpr (kPhase == GatePhase::Rnn) {
    store(cell.candidate_value(slot.sum(0)), block.h + slot.state());
  } else if constexpr (kPhase == GatePhase::Lstm) {
    store(cell.lstm_state(slot.peeping_sum<kPlain>(kInput), slot.peeping_sum<kPlain>(kForget), slot.sum(kCandidate),
                          load(block.c + slot.state())),
          block.c + slot.state());
  } else if constexpr (kPhase == GatePhase::Gru) {
    const real reset = cell.gate_value(slot.sum(kReset));
    store(hn::MulAdd(reset, load(slot.recurrent(kCandidate)), load(slot.input(kCandidate))),
          slot.recurrent(kCandidate));
  } else if constexpr (kPhase == GatePhase::GruReset) {
    store(slot.sum(kUpdate), slot.input(kUpdate));
    store(cell.gate_value(slot.sum(kReset)) * load(block.previous + slot.state()), block.h + slot.state());
  } else {
    const real candidate = load(slot.input(kCandidate)) + load(slot.recurrent(0));
    store(cell.gru_output(load(slot.input(kUpdate)), candidate, load(block.previous + slot.state())),
          block.h + slot.state());
  }
}

template <GatePhase kPhase, bool kPlain>
HWY_INLINE void second_pass(Arithmetic<kPlain>& cell, const Slot& slot) {
  const GateBlock& block = slot.block;
  if constexpr (kPhase == GatePhase::Lstm) {
    store(cell.lstm_output(slot.peeping_sum<kPlain>(kOutput), load(block.c + slot.state())), block.h + slot.state());
  } else if constexpr (kPhase == GatePhase::Gru) {
    store(cell.gru_output(slot.sum(kUpdate), load(slot.recurrent(kCandidate)), load(block.previous + slot.state())),
          block.h + slot.state());
  }
}

template <GatePhase kPhase, bool kPlain>
void run_phase(const GateBlock& given) {
  const GateBlock block = given;  // Stores cannot change a local copy, so it stays in registers.
  Arithmetic<kPlain> cell{*block.settings};
  for (std::int64_t row = 0; row < block.rows; ++row) {
    for (std::int64_t vector = 0; vector < block.vectors; ++vector) first_pass<kPhase>(cell, {block, row, vector});
  }
  for (std::int64_t row = 0; row < block.rows; ++row) {
    for (std::int64_t vector = 0; vector < block.vectors; ++vector) second_pass<kPhase>(cell, {block, row, vector});
  }
}

/// Leaves a gate's whole sum, normalised, scaled and biased, in place of its recurrent part.
void normalize(const GateBlock& block, std::int64_t row, int gate) {
  const auto count = static_cast<float>(block.units);
  real total = splat(0);
  for (Slot slot = {block, row, 0}; slot.vector < block.vectors; ++slot.vector) {
    const real sum = gate == kCandidate ? slot.sum(gate) : slot.peeping_sum<false>(gate);
    store(sum, slot.recurrent(gate));
    total = total + load_first(slot.recurrent(gate), HWY_MIN(block.units - slot.vector * kLanes, kLanes));
  }
  const real mean = splat(hn::ReduceSum(kFloats, total) / count);
  real squares = splat(0);
  for (Slot slot = {block, row, 0}; slot.vector < block.vectors; ++slot.vector) {
    const auto real_units = hn::FirstN(kFloats, HWY_MIN(block.units - slot.vector * kLanes, kLanes));
    const real deviation = hn::IfThenElseZero(real_units, load(slot.recurrent(gate)) - mean);
    squares = hn::MulAdd(deviation, deviation, squares);
  }
  const real factor = splat(1 / std::sqrt(hn::ReduceSum(kFloats, squares) / count + 1e-8F));
  for (Slot slot = {block, row, 0}; slot.vector < block.vectors; ++slot.vector) {
    const real normalized = (load(slot.recurrent(gate)) - mean) * factor;
    store(hn::MulAdd(normalized, slot.parameter(block.norm_scales, gate), slot.parameter(block.norm_biases, gate)),
          slot.recurrent(gate));
  }
}

void run_normalized_lstm(const GateBlock& block) {
  Arithmetic<false> cell{*block.settings};
  for (std::int64_t row = 0; row < block.rows; ++row) {
    for (const int gate : {kInput, kForget, kCandidate}) normalize(block, row, gate);
    for (Slot slot = {block, row, 0}; slot.vector < block.vectors; ++slot.vector) {
      float* c = block.c + slot.state();
      store(cell.lstm_state(load(slot.recurrent(kInput)), load(slot.recurrent(kForget)),
                            load(slot.recurrent(kCandidate)), load(c)),
            c);
    }
    normalize(block, row, kOutput);
    for (Slot slot = {block, row, 0}; slot.vector < block.vectors; ++slot.vector) {
      store(cell.lstm_output(load(slot.recurrent(kOutput)), load(block.c + slot.state())), block.h + slot.state());
    }
  }
}

template <bool kPlain>
GateRoutine gates_of(GatePhase phase) {
  using enum GatePhase;
  if (phase == Rnn) return run_phase<Rnn, kPlain>;
  if (phase == Lstm) return run_phase<Lstm, kPlain>;
  if (phase == Gru) return run_phase<Gru, kPlain>;
  if (phase == GruReset) return run_phase<GruReset, kPlain>;
  if (phase == GruCandidate) return run_phase<GruCandidate, kPlain>;
  return run_normalized_lstm;
}

GateRoutine choose_gates(GatePhase phase, bool plain) { return plain ? gates_of<true>(phase) : gates_of<false>(phase); }

}  // namespace
}  // namespace recurra::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace recurra::cpu {

HWY_EXPORT(choose_gates);
GateRoutine find_gates(GatePhase phase, bool plain) { return HWY_DYNAMIC_DISPATCH(choose_gates)(phase, plain); }

}  // namespace recurra::cpu
#endif
