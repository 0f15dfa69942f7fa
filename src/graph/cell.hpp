#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "graph/constant.hpp"

namespace recurra {

/// ONNX's recurrent activations. Their arithmetic is in cells/activations.h.
enum class ActivationKind : std::uint8_t {
  Sigmoid,
  Tanh,
  Relu,
  Affine,
  LeakyRelu,
  ThresholdedRelu,
  ScaledTanh,
  HardSigmoid,
  Elu,
  Softsign,
  Softplus,
  Clip,  // To [alpha, beta]: TFLite's RELU6 and RELU_N1_TO_1.
};

struct Activation {
  ActivationKind kind = ActivationKind::Tanh;
  float alpha = 0;
  float beta = 0;

  bool operator==(const Activation&) const = default;
};

enum class CellKind : std::uint8_t {
  Rnn,            // One gate, the candidate.
  Lstm,           // Gates: input, forget, candidate, output.
  Gru,            // Gates: update, reset, candidate. The reset gate scales R h + bias (linear_before_reset).
  GruResetFirst,  // The same gates. The reset gate scales h before the product, so a step has two phases.
};

/// An LSTM may derive one gate as one minus the other. The derived gate's weights are then unused.
enum class Coupling : std::uint8_t { None, ForgetFromInput, InputFromForget };

/// A gate's sum is W x + R h + peephole * c + both biases. With `norm_scale`, the sum without the biases is
/// normalised over the hidden units (variance + 1e-8) and scaled before they are added.
struct Gate {
  Weights input;           ///< W: [hidden, input]
  Weights recurrent;       ///< R: [hidden, output]
  Weights input_bias;      ///< [hidden]
  Weights recurrent_bias;  ///< [hidden]
  Weights peephole;        ///< [hidden], LSTM only. The output gate sees the new cell state.
  Weights norm_scale;      ///< [hidden], LSTM only. On every used gate or on none.
};

/// One direction of one layer. Its arithmetic is in cells/gates.h.
struct Cell {
  CellKind kind = CellKind::Lstm;
  std::int64_t input_size = 0;
  std::int64_t hidden_size = 0;
  bool reverse = false;
  std::vector<Gate> gates;
  Activation gate_activation = {ActivationKind::Sigmoid};
  Activation candidate_activation;
  Activation state_activation;  ///< Of an LSTM's cell state.
  Coupling coupling = Coupling::None;
  float gate_clip = 0;  ///< Bounds each gate's sum. Zero, here and below, means no bound.
  float cell_clip = 0;  ///< Bounds the new cell state.
  Weights projection;   ///< [output, hidden], LSTM only: h = clip(projection * h + projection_bias).
  Weights projection_bias;
  float projection_clip = 0;

  /// The width of h.
  std::int64_t output_size() const { return projection ? projection.view.shape[0] : hidden_size; }
  bool has_peepholes() const;
  bool has_norm() const;
  /// Covers every weight and setting.
  Digest digest() const;
};

}  // namespace recurra
