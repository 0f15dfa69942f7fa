#include "gpu/schedule/splitting.hpp"

#include <algorithm>
#include <cstdlib>

#include "gpu/codegen/operands.hpp"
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

// `epilogue`, with Result standing for the primitive's result combined with one more operand.
Expression continuing(const Expression& epilogue, ScalarOp combination, Element element, std::size_t operand) {
  constexpr std::int32_t kCombined = 2;
  Expression longer = {{{ScalarOp::Operand, element, {}, static_cast<std::int64_t>(operand)},
                        {ScalarOp::Result, element},
                        {combination, element, {0, 1}}},
                       {kCombined}};
  for (Term term : epilogue.terms) {
    for (std::int32_t& argument : term.arguments) argument += kCombined + 1;
    if (term.op == ScalarOp::Result) term = {ScalarOp::Convert, element, {kCombined}};
    longer.terms.push_back(term);
  }
  if (!epilogue.empty()) longer.results = {epilogue.results[0] + kCombined + 1};
  return longer;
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
  epilogue = continuing(epilogue, combination, element, second.inputs.size() - own_inputs);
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
  const Expression sum = {
      {{ScalarOp::Operand, element}, {ScalarOp::Operand, element, {}, 1}, {combination, element, {0, 1}}}, {2}};
  schedule.run({Map{sum}, {carry, second.outputs[0]}, {result}});
}

// A sort or a search for a position needs whole rows, so it takes fewer of them, or a copy of one without gaps.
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
