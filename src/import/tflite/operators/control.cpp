#include "graph/text.hpp"
#include "import/tflite/operation.hpp"
#include "import/tflite/operators/table.hpp"
#include "import/tflite/sequence_loop.hpp"

namespace recurra::tflite {
namespace {

// Branches and trips may change variables, so each passes on its results followed by every variable.
std::vector<Value> call_from(Tracer& tracer, int subgraph, std::span<const Value> state) {
  const std::span variables = state.last(tracer.variables.size());
  tracer.variables.assign(variables.begin(), variables.end());
  std::vector<Value> results = tracer.call(subgraph, state.first(state.size() - variables.size()));
  results.insert(results.end(), tracer.variables.begin(), tracer.variables.end());
  return results;
}

std::vector<Value> state_before(const Operation& op) {
  std::vector<Value> state = op.inputs();
  state.insert(state.end(), op.tracer.variables.begin(), op.tracer.variables.end());
  return state;
}

void give_state(Operation& op, const std::vector<Value>& state) {
  const auto variables = state.end() - std::ssize(op.tracer.variables);
  op.results.assign(state.begin(), variables);
  op.tracer.variables.assign(variables, state.end());
}

void branch(Operation& op) {
  const Value condition = op.input(0);
  const std::vector<Value> state = state_before(op);
  const BranchTracer trace = [&](bool taken) {
    return call_from(op.tracer, op.source.subgraphs[taken ? 0 : 1], std::span(state).subspan(1));
  };
  const auto selected = select_between_branches(op.builder, condition, trace);
  give_state(op, selected ? *selected : trace(read_condition(op.builder, condition)));
}

void loop(Operation& op) {
  std::vector<std::vector<Value>> states = {state_before(op)};
  const auto test = [&] {
    const std::vector<Value> results = call_from(op.tracer, op.source.subgraphs[0], states.back());
    const std::size_t count = results.size() - op.tracer.variables.size();
    if (count != 1) fail("the condition must have one output, but has {}", count);
    std::copy_backward(results.begin() + 1, results.end(), states.back().end());
    return results[0];
  };
  const Value first_condition = test();
  if (std::optional<std::vector<Value>> results = roll_sequence_loop(op)) {
    op.results = std::move(*results);
    return;
  }
  const std::int64_t trips = unroll_loop(op.builder, std::nullopt, first_condition, [&](std::int64_t trip) {
    states.resize(trip + 1);
    states.push_back(call_from(op.tracer, op.source.subgraphs[1], states.back()));
    return test();
  });
  give_state(op, states[trips]);
}

const Resource& resource_of(const Operation& op) {
  const std::int64_t number = op.integer(0);
  const std::vector<Resource>& resources = op.tracer.program.resources;
  if (number < 0 || number >= std::ssize(resources)) fail("input 0 is not the handle of a variable");
  if (!resources[number].contents.initial) fail("variable '{}' is never initialised", resources[number].contents.name);
  return resources[number];
}

void read_variable(Operation& op) {
  const auto& [contents, variable] = resource_of(op);
  op.give(variable == kAbsent ? op.builder.constant(contents.type, contents.shape, contents.initial)
                              : op.tracer.variables[variable]);
}

void assign_variable(Operation& op) {
  const auto& [contents, variable] = resource_of(op);
  const Value value = op.input(1);
  if (variable == kAbsent) fail("input 0 is not the handle of a variable");
  if (value.shape() != contents.shape) {
    fail("variable '{}' has shape {} for good, but is assigned {}", contents.name, to_string(contents.shape),
         to_string(value.shape()));
  }
  op.tracer.variables[variable] = op.builder.cast(value, contents.type);
}

}  // namespace

Lowerings control_lowerings() {
  return {
      {"ASSIGN_VARIABLE", assign_variable},
      {"CALL_ONCE", [](Operation&) {}},  // Loading has turned it into the variables' initial values.
      {"IF", branch, Complex::Whole},
      {"READ_VARIABLE", read_variable},
      {"STABLEHLO_COMPOSITE", [](Operation& op) { op.results = op.tracer.call(op.source.subgraphs[0], op.inputs()); },
       Complex::Whole},
      {"VAR_HANDLE", [](Operation& op) { op.give(op.builder.scalar(DataType::Int32, op.source.resource)); }},
      {"WHILE", loop, Complex::Whole},
  };
}

}  // namespace recurra::tflite
