#include "passes/fusion/formula.hpp"

#include <algorithm>
#include <utility>

#include "passes/regions.hpp"

namespace recurra::fusion {

TermId FormulaWriter::operand(const Value& value) {
  const auto found = std::ranges::find_if(operands_, [&](const Value& known) { return same_elements(known, value); });
  const std::int64_t index = found - operands_.begin();
  if (found == operands_.end()) operands_.push_back(value);
  return add({ScalarOp::Operand, value.element(), {}, index});
}

std::vector<TermId> FormulaWriter::operands(std::span<const Value> values) {
  std::vector<TermId> terms;
  terms.reserve(values.size());
  for (const Value& value : values) terms.push_back(operand(value));
  return terms;
}

std::vector<TermId> FormulaWriter::append(const Expression& expression, std::span<const TermId> operands) {
  std::vector<TermId> renamed;
  renamed.reserve(expression.terms.size());
  for (Term term : expression.terms) {
    for (int slot = 0; slot < argument_count(term.op); ++slot) term.arguments[slot] = renamed[term.arguments[slot]];
    renamed.push_back(term.op == ScalarOp::Operand ? operands[term.immediate] : add(term));
  }
  std::vector<TermId> results = expression.results;
  for (TermId& result : results) result = renamed[result];
  return results;
}

TermId FormulaWriter::add(const Term& term) {
  const TermId list = argument_count(term.op) == 0 ? 0 : term.arguments[0] + 1;
  for (TermId known = latest_user_[list]; known >= 0; known = previous_user_[known]) {
    if (terms_[known] == term) return known;
  }
  const auto added = static_cast<TermId>(terms_.size());
  terms_.push_back(term);
  previous_user_.push_back(std::exchange(latest_user_[list], added));
  latest_user_.push_back(-1);
  return added;
}

Formula FormulaWriter::finish(std::span<const TermId> results) const {
  std::vector<char> needed(terms_.size());
  for (const TermId result : results) needed[result] = 1;
  for (auto index = terms_.size(); index-- > 0;) {
    if (needed[index] == 0) continue;
    for (int slot = 0; slot < argument_count(terms_[index].op); ++slot) needed[terms_[index].arguments[slot]] = 1;
  }

  Formula formula;
  std::vector<TermId> renamed(terms_.size());
  for (std::size_t index = 0; index < terms_.size(); ++index) {
    if (needed[index] == 0) continue;
    Term term = terms_[index];
    for (int slot = 0; slot < argument_count(term.op); ++slot) term.arguments[slot] = renamed[term.arguments[slot]];
    if (term.op == ScalarOp::Operand) {
      formula.operands.push_back(operands_[term.immediate]);
      term.immediate = std::ssize(formula.operands) - 1;
    }
    renamed[index] = static_cast<TermId>(formula.expression.terms.size());
    formula.expression.terms.push_back(term);
  }
  for (const TermId result : results) formula.expression.results.push_back(renamed[result]);
  return formula;
}

Formula formula_of(const Node& node) {
  if (const auto* map = std::get_if<Map>(&node.primitive)) return {map->expression, node.inputs};
  if (const auto* reduce = std::get_if<Reduce>(&node.primitive)) {
    return {reduce->prologue, {node.inputs.begin(), node.inputs.begin() + reduce->operands}};
  }
  FormulaWriter writer;
  return writer.finish(writer.operands(node.inputs));
}

Node with_formula(const Node& node, Formula formula) {
  const auto* reduce = std::get_if<Reduce>(&node.primitive);
  if (reduce == nullptr) {
    return {Map{std::move(formula.expression)}, std::move(formula.operands), node.outputs, node.origins};
  }
  Reduce changed{reduce->reduction, reduce->reduced_rank, static_cast<int>(formula.operands.size()),
                 std::move(formula.expression), reduce->epilogue};
  formula.operands.insert(formula.operands.end(), node.inputs.begin() + reduce->operands, node.inputs.end());
  return {std::move(changed), std::move(formula.operands), node.outputs, node.origins};
}

}  // namespace recurra::fusion
