#include <algorithm>
#include <utility>

#include "passes/fusion/formula.hpp"
#include "passes/fusion/stages.hpp"
#include "passes/regions.hpp"

namespace recurra::fusion {
namespace {

/// In simple operations for one element.
double cost(const Expression& expression) {
  double total = 0;
  for (const Term& term : expression.terms) {
    const bool is_slow = (term.op >= ScalarOp::Exp && term.op <= ScalarOp::Erf) || term.op == ScalarOp::Pow;
    const bool divides = term.op == ScalarOp::Sqrt || term.op == ScalarOp::Div || term.op == ScalarOp::Remainder;
    if (term.op != ScalarOp::Literal) total += is_slow ? 8 : (divides ? 3 : 1);
  }
  return total;
}

/// How many of the node's first inputs its formula reads.
int formula_operands(const Node& node) {
  if (std::holds_alternative<Map>(node.primitive)) return static_cast<int>(node.inputs.size());
  const auto* reduce = std::get_if<Reduce>(&node.primitive);
  return reduce != nullptr ? reduce->operands : 0;
}

/// The elements of `value`'s tensor that `node` reads. Absent if it reads any outside its formula.
std::optional<double> elements_read(const Node& node, const Value& value) {
  double total = 0;
  for (auto input = node.inputs.begin(); input != node.inputs.end(); ++input) {
    if (input->tensor != value.tensor) continue;
    if (input - node.inputs.begin() >= formula_operands(node)) return std::nullopt;
    const auto repeats = [&](const Value& earlier) { return same_elements(earlier, *input); };
    if (std::none_of(node.inputs.begin(), input, repeats)) total += static_cast<double>(input->count());
  }
  return total;
}

std::optional<Node> inlined(const Node& producer, const Node& reader, const FusionLimits& limits) {
  const Value& written = producer.outputs[0];
  const Formula outer = formula_of(reader);
  FormulaWriter writer;
  std::vector<TermId> operands;
  for (const Value& operand : outer.operands) {
    if (operand.tensor != written.tensor) {
      operands.push_back(writer.operand(operand));
      continue;
    }
    std::vector<TermId> inner;
    for (const Value& input : producer.inputs) {
      const std::optional<Value> moved = redirect(operand, written, input);
      if (!moved) return std::nullopt;
      inner.push_back(writer.operand(*moved));
    }
    operands.push_back(writer.append(std::get<Map>(producer.primitive).expression, inner)[0]);
  }
  Formula formula = writer.finish(writer.append(outer.expression, operands));
  if (formula.operands.empty()) return std::nullopt;  // A Reduce takes its shape from them.
  Node fused = with_formula(reader, std::move(formula));
  if (!fits(fused, limits)) return std::nullopt;
  fused.origins = producer.origins;
  add_origins(fused.origins, reader.origins);
  return fused;
}

void inline_map(Editor& editor, int position, const FusionLimits& limits, Inlining inlining) {
  const Node& producer = editor.node(position);
  const Value& written = producer.outputs[0];
  double reads = 0;
  for (const int reader : editor.readers(written)) {
    if (!inlining.into_reductions && !std::holds_alternative<Map>(editor.node(reader).primitive)) return;
    const std::optional<double> count = elements_read(editor.node(reader), written);
    if (!count) return;
    reads += *count;
  }
  const double repeats = reads / static_cast<double>(written.count()) - 1;
  if (repeats * cost(std::get<Map>(producer.primitive).expression) > inlining.repeated_work) return;

  std::vector<std::pair<int, Node>> changes;
  for (const int reader : editor.readers(written)) {
    std::optional<Node> fused = inlined(producer, editor.node(reader), limits);
    if (!fused) return;
    changes.emplace_back(reader, std::move(*fused));
  }
  editor.remove(position);
  for (auto& [reader, node] : changes) editor.replace(reader, std::move(node));
}

}  // namespace

void inline_maps(Editor& editor, const FusionLimits& limits, Inlining inlining) {
  // Last to first, so that both arms of a diamond are in one node by the time its top is reached.
  for (int position = editor.size(); position-- > 0;) {
    const Node& node = editor.node(position);
    if (!std::holds_alternative<Map>(node.primitive) || node.outputs.size() != 1) continue;
    if (editor.is_temporary(node.outputs[0]) && editor.movable_writer(node.outputs[0])) {
      inline_map(editor, position, limits, inlining);
    }
  }
}

}  // namespace recurra::fusion
