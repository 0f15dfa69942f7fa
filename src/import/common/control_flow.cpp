#include "import/common/control_flow.hpp"

#include <algorithm>
#include <set>

#include "graph/text.hpp"
#include "import/common/limits.hpp"
#include "plan/interrupt.hpp"

namespace recurra {
namespace {

constexpr std::int64_t kFirstBlockTrips = 4;
constexpr std::int64_t kOperatorsBetweenPolls = 4096;

Value as_flag(Builder& builder, const Value& condition, const Dims& shape) {
  if (condition.count() != 1) fail("a condition must have one element, but has shape {}", to_string(condition.shape()));
  return builder.cast(builder.reshape(condition, shape), DataType::Bool);
}

bool depends_on_float_data(const Graph& graph, const Value& value) {
  if (graph.is_constant(value)) return false;
  std::set<TensorId> wanted = {value.tensor};
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend() && !wanted.empty(); ++node) {
    std::size_t written = 0;
    for (const Value& output : node->outputs) written += wanted.erase(output.tensor);
    if (written == 0) continue;
    for (const Value& input : node->inputs) {
      if (!input || graph.is_constant(input)) continue;
      if (input.element() == Element::F32) return true;
      if (graph.tensor(input).role == Role::Temporary) wanted.insert(input.tensor);
    }
  }
  return false;
}

// Indices and sequence lengths are checked on the device, and a bad one fails the call.
bool can_fail(const Node& node) {
  if (std::holds_alternative<Recurrence>(node.primitive)) return static_cast<bool>(node.inputs[Recurrence::kLengths]);
  return std::holds_alternative<Gather>(node.primitive) || std::holds_alternative<Scatter>(node.primitive);
}

bool any_can_fail(const Graph& graph, std::ptrdiff_t first_node) {
  return std::any_of(graph.nodes.begin() + first_node, graph.nodes.end(), can_fail);
}

// Traces work that the model may never do, and says whether that went well. A fault counts only if the work is
// really done, so the caller then traces it again. A read would make every call do the work, so it is a fault too.
bool speculate(Builder& builder, const std::function<void()>& trace) {
  const bool were_allowed = builder.allow_reads(false);
  bool succeeded = true;
  try {
    trace();
  } catch (const Error&) {
    succeeded = false;
  }
  builder.allow_reads(were_allowed);
  return succeeded;
}

// The plan depends on this count alone, so calls that end on the same trip share it.
std::int64_t count_leading_true(Builder& builder, std::span<const Value> conditions, bool speculative) {
  std::vector<Value> flags(conditions.begin(), conditions.end());
  flags.push_back(builder.integers({0}, DataType::Bool));
  const Value all = builder.cast(builder.concat(flags, 0), DataType::Int32);
  const Value first_false = builder.reduce(Reduction::ArgMin, all, {0});
  return builder.read_integers(builder.known(first_false, speculative))[0];
}

}  // namespace

void TraceBudget::spend(std::int64_t operators) {
  spent_ += operators;
  if (spent_ > kMaxOperators) fail("unrolling the model takes more than the limit of {} operators", kMaxOperators);
  if (spent_ % kOperatorsBetweenPolls < operators) poll_interrupt();
}

bool are_alike(const Value& a, const Value& b) { return a.type == b.type && a.shape() == b.shape(); }

bool read_condition(Builder& builder, const Value& condition) {
  return builder.read_integers(as_flag(builder, condition, {}))[0] != 0;
}

std::optional<std::vector<Value>> select_between_branches(Builder& builder, const Value& condition,
                                                          const BranchTracer& trace_branch) {
  const Value flag = as_flag(builder, condition, {});
  if (!depends_on_float_data(builder.graph(), flag)) return std::nullopt;

  const auto first_node = std::ssize(builder.graph().nodes);
  std::vector<Value> results;
  std::vector<Value> otherwise;
  const bool traced = speculate(builder, [&] {
    results = trace_branch(true);
    otherwise = trace_branch(false);
  });
  if (!traced || any_can_fail(builder.graph(), first_node)) return std::nullopt;
  if (!std::ranges::equal(results, otherwise, are_alike)) return std::nullopt;

  for (std::size_t k = 0; k < results.size(); ++k) {
    if (results[k] != otherwise[k]) results[k] = builder.apply(ScalarOp::Select, flag, results[k], otherwise[k]);
  }
  return results;
}

std::int64_t unroll_loop(Builder& builder, std::optional<std::int64_t> most_trips, const Value& first_condition,
                         const TripTracer& trace_trip) {
  const auto first_node = std::ssize(builder.graph().nodes);
  // Entry k stands before trip k. The first `settled` are known to be true.
  std::vector<Value> conditions;
  std::int64_t settled = 0;
  const auto add_condition = [&](const Value& condition) {
    const bool is_past_last = most_trips && std::ssize(conditions) >= *most_trips;
    conditions.push_back(condition && !is_past_last ? as_flag(builder, condition, {1})
                                                    : builder.integers({is_past_last ? 0 : 1}, DataType::Bool));
  };
  const auto trace_next = [&] {
    const std::int64_t trip = std::ssize(conditions) - 1;
    if (trip >= kMaxLoopTrips) fail("the loop makes more than the limit of {} trips", kMaxLoopTrips);
    add_condition(trace_trip(trip));
  };
  const auto surely_ends = [&] {
    return builder.is_constant(conditions.back()) && !read_condition(builder, conditions.back());
  };

  add_condition(first_condition);
  for (std::int64_t block = kFirstBlockTrips;; trace_next()) {
    if (builder.is_constant(conditions.back())) {
      if (surely_ends()) break;
      ++settled;
      continue;
    }
    while (std::ssize(conditions) - settled < block && !surely_ends() && speculate(builder, trace_next)) {
    }
    block *= 2;
    settled += count_leading_true(builder, std::span(conditions).subspan(settled), /*speculative=*/true);
    if (settled < std::ssize(conditions)) break;
  }
  // Speculative reads overlook bad indices. In a trip that is really made, one is an error.
  if (any_can_fail(builder.graph(), first_node)) {
    count_leading_true(builder, std::span(conditions).first(settled + 1), /*speculative=*/false);
  }
  return settled;
}

}  // namespace recurra
