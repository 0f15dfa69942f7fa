// The Builder's recurrences.

#include <algorithm>

#include "graph/builder/types.hpp"
#include "graph/constant_values.hpp"
#include "graph/layout.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra {
namespace {

void expect_shape(std::string_view what, const Dims& shape, const Dims& expected) {
  if (shape != expected) fail("expected {} of shape {}, got {}", what, to_string(expected), to_string(shape));
}

void expect_weights(std::string_view what, const Weights& weights, const Dims& expected) {
  if (weights) expect_shape(what, weights.view.shape, expected);
}

void check_cell(const Cell& cell, std::int64_t input_size) {
  if (cell.input_size != input_size) fail("expected an input of width {}, got {}", cell.input_size, input_size);
  const std::int64_t hidden = cell.hidden_size;
  if (cell.projection && cell.projection.view.rank() != 2) fail("a projection must be a matrix");
  if (hidden < 1 || cell.output_size() < 1) fail("expected a positive hidden size, got {}", hidden);
  const std::size_t gates = cell.kind == CellKind::Lstm ? 4 : cell.kind == CellKind::Rnn ? 1 : 3;
  if (cell.gates.size() != gates) fail("expected {} gates, got {}", gates, cell.gates.size());
  for (const Gate& gate : cell.gates) {
    expect_weights("input weights", gate.input, {hidden, input_size});
    expect_weights("recurrent weights", gate.recurrent, {hidden, cell.output_size()});
    expect_weights("a bias", gate.input_bias, {hidden});
    expect_weights("a bias", gate.recurrent_bias, {hidden});
    expect_weights("peephole weights", gate.peephole, {hidden});
    expect_weights("normalisation weights", gate.norm_scale, {hidden});
  }
  expect_weights("a projection", cell.projection, {cell.output_size(), hidden});
  expect_weights("a projection bias", cell.projection_bias, {cell.output_size()});
}

/// Returns the number of cells.
std::size_t check_stack(const Recurrence& stack, std::int64_t width) {
  if (stack.layers.empty()) fail("a recurrence needs at least one layer");
  std::size_t cells = 0;
  for (const std::vector<Cell>& layer : stack.layers) {
    if (layer.empty() || layer.size() > 2) fail("expected one or two cells in a layer, got {}", layer.size());
    for (const Cell& cell : layer) check_cell(cell, width);
    const Cell& cell = layer.front();
    if (layer.back().kind != cell.kind || layer.back().hidden_size != cell.hidden_size ||
        layer.back().output_size() != cell.output_size()) {
      fail("the two directions of a layer must have the same kind and sizes");
    }
    width = std::ssize(layer) * cell.output_size();
    cells += layer.size();
  }
  return cells;
}

/// As I32, or absent when every row is known to run all the steps.
Value row_lengths(Builder& builder, const Value& lengths, std::int64_t steps, std::int64_t batch) {
  if (!lengths) return {};
  expect_shape("sequence lengths", lengths.shape(), {batch});
  if (is_float(lengths.type)) fail("expected integer sequence lengths, got {}", type_name(lengths.type));
  if (builder.is_constant(lengths)) {
    const Dims rows = builder.read_integers(lengths);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (rows[row] < 0 || rows[row] > steps) {
        fail("expected sequence lengths from 0 to {}, got {} in row {}", steps, rows[row], row);
      }
    }
    if (std::ranges::count(rows, steps) == batch) return {};
  }
  if (lengths.element() == Element::I32) return lengths;
  // Saturated, so that a huge length does not wrap into a valid one.
  const Value capped = builder.apply(ScalarOp::Min, lengths, builder.scalar(lengths.type, INT32_MAX));
  return builder.cast(builder.apply(ScalarOp::Max, capped, builder.scalar(lengths.type, INT32_MIN)), DataType::Int32);
}

Value initial_state(Recorder& recorder, const Value& state, const Dims& shape) {
  if (!state) return {};
  expect_shape("an initial state", state.shape(), shape);
  if (!is_float(state.type)) fail("expected a float initial state, got {}", type_name(state.type));
  const Value source = recorder.resolve(state);
  return is_filled_with(recorder.graph(), source, 0) ? Value{} : source;
}

}  // namespace

RecurrenceResult Builder::recurrence(Recurrence stack, const Value& x, const Value& lengths,
                                     std::span<const CellState> initial) {
  if (x.rank() != 3 || !is_float(x.type)) {
    fail("expected a float sequence [steps, batch, input], got {} {}", type_name(x.type), to_string(x.shape()));
  }
  const std::int64_t steps = x.shape()[0];
  const std::int64_t batch = x.shape()[1];
  const std::size_t cells = check_stack(stack, x.shape()[2]);
  if (!initial.empty() && initial.size() != cells) fail("expected {} initial states, got {}", cells, initial.size());

  const Value rows = row_lengths(*this, lengths, steps, batch);
  std::vector<Value> inputs = {state_->resolve(x), rows ? state_->resolve(rows) : Value{}};
  // A cell that runs backward over a sequence, not forward over its reverse, can share it with a forward one.
  const bool turned = !rows && steps > 1 && inputs[0].view.strides[0] < 0 && cells == 1;
  if (turned) inputs[0] = reverse(inputs[0], 0);
  const std::vector<Cell>& top = stack.layers.back();
  Dims order = memory_order(inputs[0].view.axes(0, 2));
  order.insert(order.end(), {2, 3});
  std::vector<Value> outputs = {
      new_output(x.type, laid_out({steps, batch, std::ssize(top), top[0].output_size()}, order))};
  for (std::vector<Cell>& layer : stack.layers) {
    for (Cell& cell : layer) {
      cell.reverse = cell.reverse != turned;
      const CellState state = initial.empty() ? CellState{} : initial[outputs.size() / 2];
      const bool has_c = cell.kind == CellKind::Lstm;
      inputs.push_back(initial_state(*state_, state.h, {batch, cell.output_size()}));
      inputs.push_back(has_c ? initial_state(*state_, state.c, {batch, cell.hidden_size}) : Value{});
      outputs.push_back(new_output(x.type, View::dense({batch, cell.output_size()})));
      outputs.push_back(has_c ? new_output(x.type, View::dense({batch, cell.hidden_size})) : Value{});
    }
  }

  if (steps > 0 && batch > 0) {
    outputs = state_->emit(std::move(stack), std::move(inputs), std::move(outputs));
  } else {
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      const bool passes_on = stack.idle_rows_keep_state && index > 0 && inputs[index + 1];
      if (outputs[index])
        outputs[index] = passes_on ? inputs[index + 1] : state_->zeros(x.type, outputs[index].shape());
    }
  }
  RecurrenceResult result{turned ? reverse(outputs[Recurrence::kY], 0) : outputs[Recurrence::kY]};
  for (int cell = 0; cell < static_cast<int>(cells); ++cell) {
    result.states.push_back({outputs[Recurrence::final_h(cell)], outputs[Recurrence::final_c(cell)]});
  }
  return result;
}

}  // namespace recurra
