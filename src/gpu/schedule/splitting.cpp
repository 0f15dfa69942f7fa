#include "gpu/schedule/splitting.hpp"

#include <algorithm>
#include <cstdlib>

#include "gpu/codegen/terms.hpp"
#include "gpu/kernels/candidates.hpp"
#include "gpu/kernels/launch_helpers.hpp"
#include "gpu/schedule/node_axes.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra::gpu {
namespace {

constexpr std::int64_t kMostElements = std::int64_t{1} << 30;

/// An operand that is too large, and whether by its reach in memory or only by its number of elements.
struct Excess {
  std::size_t operand = 0;
  bool of_bytes = false;
};

bool is_indexing(const Node& node) {
  return std::holds_alternative<Gather>(node.primitive) || std::holds_alternative<Scatter>(node.primitive);
}

std::optional<Excess> find_excess(const Node& node, const NodeAxes& axes, const Capabilities& device) {
  // Indexed axes need the other half.
  const std::int64_t limit = binding_limit(device) / (is_indexing(node) ? 2 : 1);
  for (std::size_t k = 0; k < axes.operands().size(); ++k) {
    const Value& value = axes.operands()[k];
    if (!value) continue;
    if (range_to_bind(value.view, value.element(), device).size() > limit) return Excess{k, true};
    if (value.count() > kMostElements) return Excess{k, false};
  }
  return std::nullopt;
}

// The one of the first `count` axes that adds most to the excess, or -1 if none adds to it.
int widest_axis(const NodeAxes& axes, const Excess& excess, int count) {
  const View& view = axes.operands()[excess.operand].view;
  int widest = -1;
  std::int64_t most = 0;
  for (int axis = 0; axis < count; ++axis) {
    const int own = axes.position(excess.operand, axis);
    const std::int64_t reach =
        own < 0 ? 0 : (view.shape[own] - 1) * (excess.of_bytes ? std::abs(view.strides[own]) : 1);
    if (reach > most) {
      widest = axis;
      most = reach;
    }
  }
  return widest;
}

ScalarOp operation_of(Reduction reduction) {
  constexpr std::array kByCombine = {ScalarOp::Add, ScalarOp::Add, ScalarOp::Mul, ScalarOp::Max, ScalarOp::Min};
  return kByCombine[static_cast<std::size_t>(combine_of(reduction))];
}

// `epilogue`, with its Result standing for the result of `first`.
Expression chained(Expression first, const Expression& epilogue) {
  const auto shift = static_cast<std::int32_t>(first.terms.size());
  for (Term term : epilogue.terms) {
    for (std::int32_t& argument : term.arguments) argument += shift;
    if (term.op == ScalarOp::Result) term = {ScalarOp::Convert, term.element, {first.results[0]}};
    first.terms.push_back(term);
  }
  if (!epilogue.empty()) first.results = {epilogue.results[0] + shift};
  return first;
}

// An operand combined with `other`.
Expression combining(std::size_t operand, ScalarOp combination, const Term& other) {
  const Term first = {ScalarOp::Operand, other.element, {}, static_cast<std::int64_t>(operand)};
  return {{first, other, {combination, other.element, {0, 1}}}, {2}};
}

// The first half leaves a partial result, which the second half's epilogue takes in.
template <class Folding>
void run_chained(std::array<Node, 2> halves, std::size_t own_inputs, ScalarOp combination, Element element,
                 Schedule& schedule) {
  auto& [first, second] = halves;
  const Value partial = schedule.scratch(type_holding(element), first.outputs[0].shape());
  first.inputs.resize(own_inputs);
  first.outputs = {partial};
  std::get<Folding>(first.primitive).epilogue = {};
  Expression& epilogue = std::get<Folding>(second.primitive).epilogue;
  epilogue = chained(combining(second.inputs.size() - own_inputs, combination, {ScalarOp::Result, element}), epilogue);
  second.inputs.push_back(partial);
  schedule.run(first);
  schedule.run(second);
}

void run_carried(std::array<Node, 2> halves, Schedule& schedule) {
  auto& [first, second] = halves;
  const Value result = second.outputs[0];
  const Element element = result.element();
  const Value carry = broadcast_to(slice(first.outputs[0], -1, first.outputs[0].shape().back() - 1, 1), result.shape());
  second.outputs = {schedule.scratch(result.type, result.shape())};
  schedule.run(first);
  schedule.run(second);
  const ScalarOp combination = operation_of(std::get<Accumulate>(first.primitive).reduction);
  schedule.run(
      {Map{combining(0, combination, {ScalarOp::Operand, element, {}, 1})}, {carry, second.outputs[0]}, {result}});
}

// Each half gives its best term and that term's position. The better term's position wins, the first on a tie.
void run_contest(const Node& node, const std::array<Node, 2>& halves, Schedule& schedule) {
  const auto& reduce = std::get<Reduce>(node.primitive);
  const Element element = reduce.prologue.terms[reduce.prologue.results[0]].element;
  Dims shape = node.outputs[0].shape();
  shape.push_back(2);
  const Value terms = schedule.scratch(type_holding(element), shape);
  const Value positions = schedule.scratch(DataType::Int64, shape);
  for (int k = 0; k < 2; ++k) {
    const std::vector<Value> inputs(halves[k].inputs.begin(), halves[k].inputs.begin() + reduce.operands);
    const Reduction best = reduce.reduction == Reduction::ArgMax ? Reduction::Max : Reduction::Min;
    schedule.run({Reduce{best, reduce.reduced_rank, reduce.operands, reduce.prologue}, inputs, {select(terms, -1, k)}});
    schedule.run({Reduce{reduce.reduction, reduce.reduced_rank, reduce.operands, reduce.prologue},
                  inputs,
                  {select(positions, -1, k)}});
  }
  const auto own = static_cast<std::int64_t>(node.inputs.size()) - reduce.operands;
  const std::int64_t skipped = halves[0].inputs[0].view.axes(node.outputs[0].rank(), reduce.reduced_rank).count();
  const Expression position = {{{ScalarOp::Result, Element::I64},
                                {ScalarOp::Convert, Element::I32, {0}},
                                {ScalarOp::Operand, Element::I64, {}, own},
                                {ScalarOp::Operand, Element::I64, {}, own + 1},
                                {ScalarOp::Literal, Element::I64, {}, skipped},
                                {ScalarOp::Add, Element::I64, {3, 4}},
                                {ScalarOp::Select, Element::I64, {1, 5, 2}}},
                               {6}};
  Node contest = {Reduce{reduce.reduction, 1, 1, identity_expression(element), chained(position, reduce.epilogue)},
                  {terms},
                  node.outputs};
  contest.inputs.insert(contest.inputs.end(), node.inputs.begin() + reduce.operands, node.inputs.end());
  contest.inputs.insert(contest.inputs.end(), {select(positions, -1, 0), select(positions, -1, 1)});
  schedule.run(contest);
}

// A sort needs whole rows, so it takes fewer of them, or a copy of one without gaps.
void run_whole_rows(const Node& node, const NodeAxes& axes, const Excess& excess, const Capabilities& device,
                    Schedule& schedule) {
  if (const int axis = widest_axis(axes, excess, axes.free()); axis >= 0) {
    for (const Node& half : axes.halves(axis)) schedule.run(half);
    return;
  }
  const Value& row = axes.operands()[excess.operand];
  if (excess.operand >= node.inputs.size() || row.view.is_contiguous() || !excess.of_bytes) {
    fail("{} of {}: a row must fit in {} bytes on this device", primitive_name(node.primitive), describe_sizes(node),
         binding_limit(device));
  }
  Node compact = node;
  compact.inputs[excess.operand] = schedule.scratch(row.type, row.shape());
  schedule.run(copy_node(row, compact.inputs[excess.operand]));
  schedule.run(compact);
}

void split(const Node& node, const NodeAxes& axes, const Excess& excess, const Target& target, Schedule& schedule) {
  const int axis = widest_axis(axes, excess, axes.count());
  const auto* reduce = std::get_if<Reduce>(&node.primitive);
  if (axis < axes.free()) {
    for (const Node& half : axes.halves(axis)) schedule.run(half);
  } else if (std::holds_alternative<MatMul>(node.primitive)) {
    run_chained<MatMul>(axes.halves(axis), 2, ScalarOp::Add, Element::F32, schedule);
  } else if (std::holds_alternative<Accumulate>(node.primitive)) {
    run_carried(axes.halves(axis), schedule);
  } else if (reduce != nullptr && reduce->reduction != Reduction::ArgMax && reduce->reduction != Reduction::ArgMin) {
    const Element element = reduce->prologue.terms[reduce->prologue.results[0]].element;
    run_chained<Reduce>(axes.halves(axis), reduce->operands, operation_of(reduce->reduction), element, schedule);
  } else if (reduce != nullptr) {
    // Only halves of the outermost axis keep positions in order.
    int outermost = axes.free();
    while (axes.size(outermost) == 1) ++outermost;
    run_contest(node, axes.halves(outermost), schedule);
  } else {
    run_whole_rows(node, axes, excess, target.device, schedule);
  }
}

}  // namespace

bool run_in_parts(const Node& node, const Target& target, Schedule& schedule) {
  if (std::holds_alternative<Scatter>(node.primitive) && node.inputs[0]) {
    Value whole = node.outputs[0];
    whole.view = View::dense(node.inputs[0].shape());
    schedule.run(copy_node(node.inputs[0], whole));
    Node in_place = node;
    in_place.inputs[0] = {};
    schedule.run(in_place);
    return true;
  }
  const NodeAxes axes(node);
  if (const std::optional<Excess> excess = find_excess(node, axes, target.device)) {
    split(node, axes, *excess, target, schedule);
    return true;
  }
  if (std::holds_alternative<Accumulate>(node.primitive) &&
      axes.size(axes.free()) > kLongestLoop * usual_threads(target.device)) {
    run_carried(axes.halves(axes.free()), schedule);
    return true;
  }
  return false;
}

std::optional<std::array<Node, 2>> independent_halves(const Node& node) {
  const NodeAxes axes(node);
  int longest = -1;
  for (int axis = 0; axis < axes.free(); ++axis) {
    if (axes.size(axis) > (longest < 0 ? 1 : axes.size(longest))) longest = axis;
  }
  if (longest < 0) return std::nullopt;
  return axes.halves(longest);
}

}  // namespace recurra::gpu
