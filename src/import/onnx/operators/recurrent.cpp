#include <algorithm>

#include "graph/operations/quantization.hpp"
#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

enum Input : std::uint8_t {
  kX,
  kW,
  kR,
  kBias,
  kLengths,
  kInitialH,
  kInitialC,
  kPeepholes,
  kWScale,
  kWZero,
  kRScale,
  kRZero
};

struct ActivationName {
  std::string_view name;
  Activation defaults;
  int parameters = 0;
};

constexpr ActivationName kActivations[] = {
    {"sigmoid", {ActivationKind::Sigmoid}},
    {"tanh", {ActivationKind::Tanh}},
    {"relu", {ActivationKind::Relu}},
    {"affine", {ActivationKind::Affine, 1, 0}, 2},
    {"leakyrelu", {ActivationKind::LeakyRelu, 0.01F}, 1},
    {"thresholdedrelu", {ActivationKind::ThresholdedRelu, 1}, 1},
    {"scaledtanh", {ActivationKind::ScaledTanh, 1, 1}, 2},
    {"hardsigmoid", {ActivationKind::HardSigmoid, 0.2F, 0.5F}, 2},
    {"elu", {ActivationKind::Elu, 1}, 1},
    {"softsign", {ActivationKind::Softsign}},
    {"softplus", {ActivationKind::Softplus}},
};

// Each activation that has an alpha or a beta takes the next one in the list.
std::vector<Activation> read_activations(const Call& call) {
  const std::vector<float> alphas = call.numbers("activation_alpha");
  const std::vector<float> betas = call.numbers("activation_beta");
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  std::vector<Activation> activations;
  for (const std::string& name : call.words("activations")) {
    const auto* known = std::ranges::find(kActivations, lower_case(name), &ActivationName::name);
    if (known == std::end(kActivations)) fail("unknown activation {:?}", name);
    Activation& activation = activations.emplace_back(known->defaults);
    if (known->parameters >= 1 && alpha != alphas.end()) activation.alpha = *alpha++;
    if (known->parameters >= 2 && beta != betas.end()) activation.beta = *beta++;
  }
  return activations;
}

void set_activations(const Call& call, std::vector<Cell>& cells) {
  const std::vector<Activation> activations = read_activations(call);
  if (activations.empty()) return;
  const CellKind kind = cells[0].kind;
  const std::size_t needed =
      cells.size() * (kind == CellKind::Rnn ? 1 : 2) + (kind == CellKind::Lstm ? cells.size() : 0);
  // RNN's default lists two even for one direction, and exporters write it out.
  if (activations.size() != needed && (kind != CellKind::Rnn || activations.size() != 2)) {
    fail("expected {} activations, got {}", needed, activations.size());
  }
  auto next = activations.begin();
  for (Cell& cell : cells) {
    if (kind != CellKind::Rnn) cell.gate_activation = *next++;
    cell.candidate_activation = *next++;
    if (kind == CellKind::Lstm) cell.state_activation = *next++;
  }
}

// Where ONNX keeps each of a Cell's gates. Its LSTM has input, output, forget, candidate.
Dims gate_places(CellKind kind) {
  if (kind == CellKind::Lstm) return {0, 2, 3, 1};
  return kind == CellKind::Rnn ? Dims{0} : Dims{0, 1, 2};
}

// Checks an optional input's shape, and has the host read it once so that all gates share the copy.
Value known_weights(Builder& builder, const Value& weights, const Dims& shape, std::string_view name) {
  if (!weights) return weights;
  expect_shape(weights, shape, name);
  return builder.known(weights);
}

std::vector<Cell> read_cells(const Call& call, CellKind kind, std::int64_t input_size, Value w, Value r) {
  Builder& builder = call.builder;
  const std::string_view direction = call.word("direction", "forward");
  const std::int64_t directions = direction == "bidirectional" ? 2 : 1;
  const std::int64_t hidden = call.positive("hidden_size", r.shape()[2]);
  const Dims places = gate_places(kind);
  const std::int64_t gates = std::ssize(places);
  w = known_weights(builder, w, {directions, gates * hidden, input_size}, "W");
  r = known_weights(builder, r, {directions, gates * hidden, hidden}, "R");
  const Value bias = known_weights(builder, call.optional_input(kBias), {directions, 2 * gates * hidden}, "B");
  const Value peepholes = known_weights(builder, call.optional_input(kPeepholes), {directions, 3 * hidden}, "P");
  const float clip = call.number("clip", 0);
  if (call.has("clip") && !(clip > 0)) fail("expected a positive clip, got {}", clip);

  std::vector<Cell> cells;
  for (std::int64_t side = 0; side < directions; ++side) {
    const auto part = [&](const Value& weights, std::int64_t place) {
      return weights ? builder.weights(slice(select(weights, 0, side), 0, place * hidden, hidden)) : Weights();
    };
    Cell& cell = cells.emplace_back();
    cell.kind = kind;
    cell.input_size = input_size;
    cell.hidden_size = hidden;
    cell.reverse = side == 1 || direction == "reverse";
    cell.coupling = call.flag("input_forget") ? Coupling::ForgetFromInput : Coupling::None;
    cell.gate_clip = clip;
    for (const std::int64_t place : places) {
      cell.gates.push_back({.input = part(w, place),
                            .recurrent = part(r, place),
                            .input_bias = part(bias, place),
                            .recurrent_bias = part(bias, gates + place),
                            .peephole = place < 3 ? part(peepholes, place) : Weights()});
    }
  }
  set_activations(call, cells);
  return cells;
}

Items lower_layer(const Call& call, CellKind kind, const Value& w, const Value& r) {
  Builder& builder = call.builder;
  // Layout 1 puts the batch axis first in x, y and the states.
  const bool batch_first = call.flag("layout");
  const int side_axis = batch_first ? 1 : 0;
  const Value x = move_axis(call.input_of_rank(kX, 3), side_axis, 0);
  std::vector<Cell> cells = read_cells(call, kind, x.shape()[2], w, r);

  Dims state_shape = {std::ssize(cells), x.shape()[1], cells[0].hidden_size};
  if (batch_first) std::swap(state_shape[0], state_shape[1]);
  std::vector<CellState> initial;
  for (int side = 0; side < std::ssize(cells); ++side) {
    const auto state = [&](int index, std::string_view name) {
      if (call.item(index).empty()) return Value();
      expect_shape(call.input(index), state_shape, name);
      return select(call.input(index), side_axis, side);
    };
    initial.push_back({state(kInitialH, "initial_h"), state(kInitialC, "initial_c")});
  }
  Value lengths = call.optional_input(kLengths);
  if (lengths) {
    expect_shape(lengths, {x.shape()[1]}, "sequence_lens");
    lengths = builder.cast(lengths, DataType::Int32);
  }

  const RecurrenceResult result = builder.recurrence({.layers = {std::move(cells)}}, x, lengths, initial);
  const auto final_state = [&](int index, Value CellState::*member) {
    if (!call.wants_output(index)) return Value();
    std::vector<Value> sides;
    for (const CellState& state : result.states) sides.push_back(state.*member);
    return stack(builder, sides, side_axis);
  };
  return {transpose(result.y, batch_first ? Dims{1, 0, 2, 3} : Dims{0, 2, 1, 3}), final_state(1, &CellState::h),
          final_state(2, &CellState::c)};
}

Items lower_float_layer(const Call& call, CellKind kind) {
  return lower_layer(call, kind, call.input(kW), call.input_of_rank(kR, 3));
}

Items lower_rnn(Call& call) { return lower_float_layer(call, CellKind::Rnn); }
Items lower_lstm(Call& call) { return lower_float_layer(call, CellKind::Lstm); }

Items lower_gru(Call& call) {
  return lower_float_layer(call, call.flag("linear_before_reset") ? CellKind::Gru : CellKind::GruResetFirst);
}

// Its weights are stored transposed, with a scale for each direction or for each direction and gate unit.
Items lower_quantized_lstm(Call& call) {
  const auto weights = [&](int values, int scale, int zero_point) {
    const auto per_row = [&](int index) {
      Dims shape = call.input(index).shape();
      shape.resize(3, 1);
      return call.builder.reshape(call.input(index), shape);
    };
    return dequantize(call.builder, move_axis(call.input_of_rank(values, 3), 1, 2), per_row(scale),
                      per_row(zero_point));
  };
  return lower_layer(call, CellKind::Lstm, weights(kW, kWScale, kWZero), weights(kR, kRScale, kRZero));
}

#define RECURRA_RECURRENT_ATTRIBUTES                                                                             \
  "activations=sigmoid|tanh|relu|affine|leakyrelu|thresholdedrelu|scaledtanh|hardsigmoid|elu|softsign|softplus " \
  "activation_alpha activation_beta clip direction=forward|reverse|bidirectional hidden_size layout=0|1"

constexpr Operator kOperators[] = {
    {"GRU", {3, 6, 2}, RECURRA_RECURRENT_ATTRIBUTES " linear_before_reset", lower_gru},
    {"LSTM", {3, 8, 3}, RECURRA_RECURRENT_ATTRIBUTES " input_forget", lower_lstm},
    {"RNN", {3, 6, 2}, RECURRA_RECURRENT_ATTRIBUTES, lower_rnn},
    {"com.microsoft.DynamicQuantizeLSTM",
     {12, 12, 3},
     RECURRA_RECURRENT_ATTRIBUTES " input_forget",
     lower_quantized_lstm},
};

}  // namespace

Operators recurrent_operators() { return kOperators; }

}  // namespace recurra::onnx
