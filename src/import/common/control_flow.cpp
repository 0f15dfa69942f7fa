#include "import/common/control_flow.hpp"

#include <algorithm>
#include <exception>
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

bool are_alike(const Value& a, const Value& b) { return a.type == b.type && a.shape() == b.shape(); }

// The plan depends on this count alone, so calls that end on the same trip share it.
std::int64_t count_leading_true(Builder& builder, std::vector<Value> flags) {
  flags.push_back(builder.integers({0}, DataType::Bool));
  const Value all = builder.cast(builder.concat(flags, 0), DataType::Int32);
  const Value first_false = builder.reduce(Reduction::ArgMin, all, {0});
  return builder.read_integers(builder.known(first_false, /*speculative=*/true))[0];
}

}  // namespace

void TraceBudget::spend(std::int64_t operators) {
  spent_ += operators;
  if (spent_ > kMaxOperators) fail("unrolling the model takes more than the limit of {} operators", kMaxOperators);
  if (spent_ % kOperatorsBetweenPolls < operators) poll_interrupt();
}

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
  try {
    results = trace_branch(true);
    otherwise = trace_branch(false);
  } catch (const Error&) {
    // A fault counts only in the branch that is taken, where tracing meets it again.
    return std::nullopt;
  }
  const std::vector<Node>& nodes = builder.graph().nodes;
  if (std::any_of(nodes.begin() + first_node, nodes.end(), can_fail)) return std::nullopt;
  if (!std::ranges::equal(results, otherwise, are_alike)) return std::nullopt;

  for (std::size_t k = 0; k < results.size(); ++k) {
    if (results[k] != otherwise[k]) results[k] = builder.apply(ScalarOp::Select, flag, results[k], otherwise[k]);
  }
  return results;
}

std::int64_t unroll_loop(Builder& builder, std::optional<std::int64_t> most_trips, const Value& first_condition,
                         const TripTracer& trace_trip) {
  Value condition = first_condition;
  std::int64_t traced = 0;
  std::int64_t block = kFirstBlockTrips;
  // The conditions that the host has not read. They stand before trips `first_unread` and later.
  std::vector<Value> unread;
  while (true) {
    const std::int64_t first_unread = traced - std::ssize(unread);
    bool ends = most_trips && traced >= *most_trips;
    if (!ends && condition) {
      const bool is_constant = builder.is_constant(condition);
      ends = is_constant && !read_condition(builder, condition);
      if (!is_constant || !unread.empty()) unread.push_back(as_flag(builder, condition, {1}));
    }

    std::exception_ptr fault;
    if (!ends) {
      try {
        if (traced >= kMaxLoopTrips) fail("the loop makes more than the limit of {} trips", kMaxLoopTrips);
        condition = trace_trip(traced++);
      } catch (const Error&) {
        // It counts only if the loop really gets this far.
        fault = std::current_exception();
      }
    }

    if (!unread.empty() && (ends || fault || std::ssize(unread) >= block)) {
      const std::int64_t passed = count_leading_true(builder, unread);
      if (passed < std::ssize(unread)) return first_unread + passed;
      unread.clear();
      block *= 2;
    }
    if (fault) std::rethrow_exception(fault);
    if (ends) return traced;
  }
}

}  // namespace recurra
