#include <array>

#include "graph/operations/arrangement.hpp"
#include "graph/operations/elementwise.hpp"
#include "graph/operations/products.hpp"
#include "graph/operations/reductions.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"
#include "import/tflite/operation.hpp"
#include "import/tflite/operators/table.hpp"

namespace recurra::tflite {
namespace {

// Where one direction's tensors are among an operator's inputs.
struct Slots {
  int weights = 1;  // The first of an RNN's 3, or of an LSTM's 17.
  int h = kAbsent;
  int c = kAbsent;
  int auxiliary = kAbsent;  // The first weights for a second input.
  int norms = kAbsent;
};

struct Direction {
  Cell cell;
  Slots slots;
  Value x;  // [steps, batch, input]
};

// Converters leave a tensor out by index, or by giving an empty one.
Value present(const Operation& op, int input) {
  const Value value = input == kAbsent ? Value() : op.optional(input);
  return value && value.count() > 0 ? op.builder.cast(value, DataType::Float32) : Value();
}

Weights weights_at(const Operation& op, int input) { return op.builder.weights(present(op, input)); }

// Weights for a second input stand beside those for the first, as the two inputs do.
Weights input_weights(const Operation& op, int input, int auxiliary) {
  const Value more = present(op, auxiliary);
  return more ? op.builder.weights(op.builder.concat(std::array{op.input(input), more}, 1)) : weights_at(op, input);
}

Cell sized_cell(CellKind kind, std::vector<Gate> gates, file::Fused activation) {
  const Dims& shape = gates.back().input.view.shape;
  if (shape.size() != 2) fail("input weights must have 2 axes, but have shape {}", to_string(shape));
  Cell cell = {.kind = kind, .input_size = shape[1], .hidden_size = shape[0], .gates = std::move(gates)};
  cell.candidate_activation = cell.state_activation = to_activation(activation);
  return cell;
}

template <class Options>
Cell rnn_cell(const Operation& op, const Options& options, const Slots& slots) {
  const Gate gate = {input_weights(op, slots.weights, slots.auxiliary), weights_at(op, slots.weights + 1),
                     weights_at(op, slots.weights + 2)};
  return sized_cell(CellKind::Rnn, {gate}, options.activation());
}

template <class Options>
Cell lstm_cell(const Operation& op, const Options& options, const Slots& slots) {
  constexpr int kRecurrent = 4;
  constexpr std::array kPeepholes = {8, 9, kAbsent, 10};
  constexpr int kBiases = 11;
  constexpr int kProjection = 15;
  const auto after = [](int first, int offset) {
    return first == kAbsent || offset == kAbsent ? kAbsent : first + offset;
  };
  const bool coupled = !present(op, slots.weights);
  std::vector<Gate> gates(4);
  for (int k = coupled ? 1 : 0; k < 4; ++k) {
    Value recurrent = present(op, slots.weights + kRecurrent + k);
    // An independently recurrent layer stores only the diagonal.
    if (recurrent && recurrent.rank() == 1) {
      recurrent = with_diagonal(
          op.builder, filled(op.builder, recurrent.type, {recurrent.count(), recurrent.count()}, 0), recurrent);
    }
    gates[k] = {.input = input_weights(op, slots.weights + k, after(slots.auxiliary, k)),
                .recurrent = op.builder.weights(recurrent),
                .input_bias = weights_at(op, slots.weights + kBiases + k),
                .peephole = weights_at(op, after(slots.weights, kPeepholes[k])),
                .norm_scale = weights_at(op, after(slots.norms, k))};
  }
  if (!(options.cell_clip() >= 0 && options.projection_clip() >= 0)) {
    fail("clips must not be negative, but are {} and {}", options.cell_clip(), options.projection_clip());
  }
  Cell cell = sized_cell(CellKind::Lstm, std::move(gates), options.activation());
  cell.coupling = coupled ? Coupling::InputFromForget : Coupling::None;
  cell.cell_clip = options.cell_clip();
  if (present(op, slots.weights + kProjection)) {
    cell.projection = op.builder.weights(op.builder.cast(op.input(slots.weights + kProjection, 2), DataType::Float32));
    cell.projection_bias = weights_at(op, slots.weights + kProjection + 1);
    cell.projection_clip = options.projection_clip();
  }
  return cell;
}

Value state_at(const Operation& op, int input, std::int64_t batch, std::int64_t width) {
  if (input == kAbsent) return {};
  const Value state = op.builder.cast(op.input(input), DataType::Float32);
  if (state.count() != element_count(std::array{batch, width})) {
    fail("state '{}' has shape {}, but a batch of {} needs [{}, {}]", op.input_tensor(input).name,
         to_string(state.shape()), batch, batch, width);
  }
  return op.builder.reshape(state, {batch, width});
}

// Runs directions that have one input and the same sizes, and keeps their state.
RecurrenceResult run(Operation& op, std::span<const Direction> directions) {
  const Value x = op.builder.cast(directions[0].x, DataType::Float32);
  const std::int64_t batch = x.shape()[1];
  Recurrence stack = {.layers = {{}}, .idle_rows_keep_state = x.shape()[0] == 0};
  std::vector<CellState> initial;
  for (const auto& [cell, slots, unused] : directions) {
    stack.layers[0].push_back(cell);
    initial.push_back(
        {state_at(op, slots.h, batch, cell.output_size()), state_at(op, slots.c, batch, cell.hidden_size)});
  }
  RecurrenceResult result = op.builder.recurrence(std::move(stack), x, {}, initial);
  for (std::size_t k = 0; k < directions.size(); ++k) {
    op.update(directions[k].slots.h, result.states[k].h);
    if (directions[k].slots.c != kAbsent) op.update(directions[k].slots.c, result.states[k].c);
  }
  return result;
}

RecurrenceResult run(Operation& op, const Direction& direction) { return run(op, std::span(&direction, 1)); }

// The change is its own inverse.
Value in_time_order(const Value& sequence, bool time_major) {
  return time_major ? sequence : move_axis(sequence, 0, 1);
}

void run_step(Operation& op, const Cell& cell, const Slots& slots) {
  op.give(run(op, {cell, slots, unsqueeze(op.input(0, 2), 0)}).states[0].h);
}

void run_sequence(Operation& op, const Cell& cell, const Slots& slots, bool time_major) {
  const Value y = run(op, {cell, slots, in_time_order(op.input(0, 3), time_major)}).y;
  op.give(in_time_order(select(y, 2, 0), time_major));
}

// A second input that has no weights of its own replaces the first in the backward direction.
template <class Options>
void run_both_ways(Operation& op, Cell (*make_cell)(const Operation&, const Options&, const Slots&),
                   const std::array<Slots, 2>& slots, int second_input) {
  Builder& builder = op.builder;
  const auto& options = op.options<Options>();
  const auto sequence = [&](int input) { return in_time_order(op.input(input, 3), options.time_major()); };
  std::array<Direction, 2> both;
  for (std::size_t k = 0; k < both.size(); ++k) both[k] = {make_cell(op, options, slots[k]), slots[k], sequence(0)};
  auto& [forward, backward] = both;
  backward.cell.reverse = true;
  if (present(op, second_input)) {
    const bool has_weights = forward.cell.input_size != forward.x.shape()[2];
    if (has_weights) forward.x = builder.concat(std::array{forward.x, sequence(second_input)}, 2);
    backward.x = has_weights ? forward.x : sequence(second_input);
  }

  std::array<Value, 2> halves;
  const auto form = [](const Cell& cell) {
    return std::tuple(cell.hidden_size, cell.output_size(), !cell.projection, cell.coupling, cell.has_norm());
  };
  if (forward.x == backward.x && form(forward.cell) == form(backward.cell)) {
    const Value y = run(op, both).y;
    const Dims& shape = y.shape();
    if (options.merge_outputs())
      return op.give(in_time_order(builder.reshape(y, {shape[0], shape[1], 2 * shape[3]}), options.time_major()));
    halves = {select(y, 2, 0), select(y, 2, 1)};
  } else {
    halves = {select(run(op, forward).y, 2, 0), select(run(op, backward).y, 2, 0)};
  }
  if (options.merge_outputs()) return op.give(in_time_order(builder.concat(halves, 2), options.time_major()));
  for (const Value& half : halves) op.give(in_time_order(half, options.time_major()));
}

// Inputs: x, h, one matrix for both with gates in the order input, candidate, forget, output, its bias, and c.
void basic_lstm(Operation& op) {
  Builder& builder = op.builder;
  const Value x = op.input(0, 2);
  const Value joined = builder.concat(std::array{x, op.input(1, 2)}, 1);
  const Value sums = linear(builder, joined, op.input(2, 2), op.input(3, 1));
  const std::int64_t width = x.shape()[1];
  const std::int64_t hidden = joined.shape()[1] - width;
  const Value matrices = split_axis(op.input(2), 0, {4, hidden});
  const Value biases = split_axis(op.input(3), 0, {4, hidden});
  std::vector<Gate> gates;
  for (const int k : {0, 2, 1, 3}) {
    const Value matrix = select(matrices, 0, k);
    gates.push_back({builder.weights(slice(matrix, 1, 0, width)), builder.weights(slice(matrix, 1, width, hidden)),
                     builder.weights(select(biases, 0, k))});
  }
  const Cell cell = sized_cell(CellKind::Lstm, std::move(gates), file::Fused::TANH);
  const CellState state = run(op, {cell, {.h = 1, .c = 4}, unsqueeze(x, 0)}).states[0];
  // The last two are the kernel's scratch. They cost nothing unless something reads them.
  for (const Value& result : {state.h, state.c, joined, sums}) op.give(result);
}

constexpr Slots kRnn = {.h = 4};
constexpr Slots kLstm = {.h = 18, .c = 19, .norms = 20};

void lstm(Operation& op) {
  const auto& options = op.options<file::Lstm>();
  if (options.basic() != 0) return basic_lstm(op);
  run_step(op, lstm_cell(op, options, kLstm), kLstm);
}

void sequence_lstm(Operation& op) {
  const auto& options = op.options<file::SequenceLstm>();
  run_sequence(op, lstm_cell(op, options, kLstm), kLstm, options.time_major());
}

void sequence_rnn(Operation& op) {
  const auto& options = op.options<file::SequenceRnn>();
  run_sequence(op, rnn_cell(op, options, kRnn), kRnn, options.time_major());
}

void bidirectional_lstm(Operation& op) {
  const Slots forward = {.weights = 1, .h = 35, .c = 36, .auxiliary = 40};
  const Slots backward = {.weights = 18, .h = 37, .c = 38, .auxiliary = 44};
  run_both_ways<file::BidirectionalLstm>(op, lstm_cell, {forward, backward}, 39);
}

void bidirectional_rnn(Operation& op) {
  const Slots forward = {.weights = 1, .h = 4, .auxiliary = 10};
  const Slots backward = {.weights = 5, .h = 8, .auxiliary = 11};
  run_both_ways<file::BidirectionalRnn>(op, rnn_cell, {forward, backward}, 9);
}

// Each filter remembers its latest features and weighs them over time. `rank` filters add up to one unit.
void svdf(Operation& op) {
  Builder& builder = op.builder;
  const auto& options = op.options<file::Svdf>();
  const Value features = linear(builder, op.input(0, 2), op.input(1, 2));
  const Value time_weights = op.input(2, 2);
  const std::int64_t filters = time_weights.shape()[0];
  const std::int64_t memory = time_weights.shape()[1];
  if (options.rank() < 1 || filters % options.rank() != 0)
    fail("rank {} does not divide {} filters", options.rank(), filters);
  const Value earlier = split_axis(state_at(op, 4, features.shape()[0], time_weights.count()), 1, {filters, memory});
  const Value history = builder.concat(std::array{slice(earlier, 2, 1, memory - 1), unsqueeze(features, 2)}, 2);
  op.update(4, history);
  const Value weighed =
      split_axis(multiply(builder, history, time_weights), 1, {filters / options.rank(), options.rank()});
  const Value units = reduce(builder, Reduction::Sum, weighed, {2, 3}, false);
  op.give(op.has(3) ? add(builder, units, op.input(3)) : units, options.activation());
}

}  // namespace

Lowerings recurrent_lowerings() {
  return {
      {"BIDIRECTIONAL_SEQUENCE_LSTM", bidirectional_lstm},
      {"BIDIRECTIONAL_SEQUENCE_RNN", bidirectional_rnn},
      {"LSTM", lstm},
      {"RNN", [](Operation& op) { run_step(op, rnn_cell(op, op.options<file::Rnn>(), kRnn), kRnn); }},
      {"SVDF", svdf},
      {"UNIDIRECTIONAL_SEQUENCE_LSTM", sequence_lstm},
      {"UNIDIRECTIONAL_SEQUENCE_RNN", sequence_rnn},
  };
}

}  // namespace recurra::tflite
