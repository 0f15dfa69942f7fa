#include <algorithm>

#include "import/common/control_flow.hpp"
#include "import/common/limits.hpp"
#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

std::vector<Value> tensors_of(const Items& items) {
  std::vector<Value> tensors;
  tensors.reserve(items.size());
  for (const Item& item : items) tensors.push_back(item.as_tensor());
  return tensors;
}

Items items_between(const Call& call, int first, int last) {
  Items items;
  for (int k = first; k < last; ++k) items.push_back(call.item(k));
  return items;
}

void expect_outputs(const Block& body, std::size_t count) {
  if (body.outputs.size() != count) fail("expected {} outputs of the body, got {}", count, body.outputs.size());
}

Items lower_identity(Call& call) { return {call.item(0)}; }

Items lower_if(Call& call) {
  const auto run_branch = [&](bool condition) {
    return call.run(call.block(condition ? "then_branch" : "else_branch"), {});
  };
  const Value& condition = call.input(0);
  const auto selected =
      select_between_branches(call.builder, condition, [&](bool side) { return tensors_of(run_branch(side)); });
  return selected ? Items(selected->begin(), selected->end()) : run_branch(read_condition(call.builder, condition));
}

// What a loop that makes no trip has gathered. Only the declaration says what a trip would have given.
Value no_trips(Builder& builder, const TensorInfo& declared) {
  Dims shape = {0};
  for (const Dimension& axis : declared.shape.value_or(std::vector<Dimension>()))
    shape.push_back(axis.size.value_or(0));
  return filled(builder, declared.type, shape, 0);
}

// The trip's number and the condition are scalars, unless the body declares them as vectors of one.
Dims scalar_or_vector(const Block& body, std::size_t input) {
  if (input >= body.declared_inputs.size()) fail("expected at least 2 inputs of the body, got {}", input);
  const std::optional<std::vector<Dimension>>& shape = body.declared_inputs[input].shape;
  return shape && !shape->empty() ? Dims{1} : Dims();
}

// The body takes the trip's number, the condition and the state. It gives the condition, the state and what is
// gathered.
Items lower_loop(Call& call) {
  Builder& builder = call.builder;
  const Block& body = call.block("body");
  const Items initial = items_between(call, 2, call.input_count());
  expect_outputs(body, std::max<std::size_t>(initial.size(), call.output_count()) + 1);
  const auto most_trips = call.item(0).empty() ? std::nullopt : std::optional(call.read_integer(0));
  const Dims trip_shape = scalar_or_vector(body, 0);
  const Value running = filled(builder, DataType::Bool, scalar_or_vector(body, 1), 1);

  std::vector<Items> trips;
  const auto state_after = [&](std::int64_t count) {
    return count == 0 ? initial
                      : Items(trips[count - 1].begin() + 1, trips[count - 1].begin() + 1 + std::ssize(initial));
  };
  const std::int64_t count = unroll_loop(builder, most_trips, call.optional_input(1), [&](std::int64_t trip) {
    Items inputs = state_after(trip);
    inputs.insert(inputs.begin(), {filled(builder, DataType::Int64, trip_shape, static_cast<double>(trip)), running});
    return trips.emplace_back(call.run(body, std::move(inputs)))[0].as_tensor();
  });

  Items results = state_after(count);
  for (std::size_t output = initial.size() + 1; output < body.outputs.size(); ++output) {
    std::vector<Value> gathered;
    for (std::int64_t trip = 0; trip < count; ++trip) gathered.push_back(trips[trip][output].as_tensor());
    results.emplace_back(count == 0 ? no_trips(builder, body.declared_outputs[output]) : stack(builder, gathered, 0));
  }
  return results;
}

// Runs the body over axis 0 of `scanned`. Gives the last state, then the other outputs stacked along axis 0.
std::vector<Value> scan(const Call& call, std::vector<Value> state, const std::vector<Value>& scanned) {
  Builder& builder = call.builder;
  const Block& body = call.block("body");
  const std::int64_t steps = scanned[0].shape()[0];
  if (steps > kMaxLoopTrips) fail("{} steps are more than the limit of {} trips", steps, kMaxLoopTrips);
  for (const Value& input : scanned) {
    if (input.shape()[0] != steps) fail("scanned inputs have {} and {} steps", steps, input.shape()[0]);
  }
  expect_outputs(body, std::max<std::size_t>(state.size(), call.output_count()));

  std::vector<std::vector<Value>> gathered(body.outputs.size() - state.size());
  // With no steps, one trial on zeros gives the outputs' shapes.
  for (std::int64_t step = 0; step < std::max<std::int64_t>(steps, 1); ++step) {
    Items inputs(state.begin(), state.end());
    for (const Value& input : scanned) {
      inputs.emplace_back(steps > 0 ? select(input, 0, step)
                                    : filled(builder, input.type, sizes_between(input, 1, input.rank()), 0));
    }
    const std::vector<Value> outputs = tensors_of(call.run(body, std::move(inputs)));
    if (steps > 0) std::copy_n(outputs.begin(), state.size(), state.begin());
    for (std::size_t k = 0; k < gathered.size(); ++k) gathered[k].push_back(outputs[state.size() + k]);
  }
  for (const std::vector<Value>& values : gathered) state.push_back(slice(stack(builder, values, 0), 0, 0, steps));
  return state;
}

// Splits the inputs from `first` on into the state and those that are scanned.
std::pair<std::vector<Value>, std::vector<Value>> scan_inputs(const Call& call, int first) {
  const std::int64_t scanned = call.positive("num_scan_inputs");
  if (scanned > call.input_count() - first) fail("num_scan_inputs is {}, but there are fewer inputs", scanned);
  const int boundary = call.input_count() - static_cast<int>(scanned);
  return {tensors_of(items_between(call, first, boundary)),
          tensors_of(items_between(call, boundary, call.input_count()))};
}

// Opset 8 has a leading batch axis, and a length for each row.
Items lower_batched_scan(Call& call) {
  Builder& builder = call.builder;
  const auto [state, scanned] = scan_inputs(call, 1);
  const Value& last = call.input_of_least_rank(call.input_count() - 1, 2);
  const std::int64_t rows = last.shape()[0];
  const std::int64_t steps = last.shape()[1];
  const Dims lengths = call.item(0).empty() ? Dims() : builder.read_integers(builder.reshape(call.input(0), {rows}));
  const Dims backward = call.integers("directions", std::ssize(scanned), 0);
  std::vector<std::vector<Value>> outputs(call.output_count());
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t length = lengths.empty() ? steps : lengths[row];
    std::vector<Value> row_state;
    for (const Value& value : state) row_state.push_back(select(value, 0, row));
    std::vector<Value> row_inputs;
    for (std::size_t k = 0; k < scanned.size(); ++k) {
      const Value input = slice(select(scanned[k], 0, row), 0, 0, length);
      row_inputs.push_back(backward[k] != 0 ? reverse(input, 0) : input);
    }
    const std::vector<Value> results = scan(call, row_state, row_inputs);
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      Dims after(results[k].rank());
      if (k >= state.size()) after[0] = steps - length;
      outputs[k].push_back(pad(builder, results[k], Dims(after.size()), after, PadMode::Constant));
    }
  }
  Items results;
  for (const std::vector<Value>& values : outputs) results.emplace_back(stack(builder, values, 0));
  return results;
}

Items lower_scan(Call& call) {
  if (call.opset() < 9) return lower_batched_scan(call);
  auto [state, scanned] = scan_inputs(call, 0);
  const Dims input_axes = call.integers("scan_input_axes", std::ssize(scanned), 0);
  const Dims input_backward = call.integers("scan_input_directions", std::ssize(scanned), 0);
  for (std::size_t k = 0; k < scanned.size(); ++k) {
    scanned[k] = move_axis(scanned[k], input_axes[k], 0);
    if (input_backward[k] != 0) scanned[k] = reverse(scanned[k], 0);
  }
  std::vector<Value> results = scan(call, state, scanned);
  const std::span<Value> gathered = std::span(results).subspan(state.size());
  const Dims output_axes = call.integers("scan_output_axes", std::ssize(gathered), 0);
  const Dims output_backward = call.integers("scan_output_directions", std::ssize(gathered), 0);
  for (std::size_t k = 0; k < gathered.size(); ++k) {
    gathered[k] = move_axis(output_backward[k] != 0 ? reverse(gathered[k], 0) : gathered[k], 0, output_axes[k]);
  }
  return {results.begin(), results.end()};
}

constexpr Operator kOperators[] = {
    {"Identity", {1}, "", lower_identity},
    {"If", {1, 1, kAny}, "then_branch else_branch", lower_if},
    {"Loop", {0, kAny, kAny}, "body", lower_loop},
    {"Scan",
     {1, kAny, kAny},
     "body directions num_scan_inputs scan_input_axes scan_input_directions scan_output_axes scan_output_directions",
     lower_scan},
};

}  // namespace

Operators control_operators() { return kOperators; }

}  // namespace recurra::onnx
