#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/graph.hpp"

namespace recurra::fusion {

using TermId = std::int32_t;

/// An expression with the values that its Operand terms name.
struct Formula {
  Expression expression;
  std::vector<Value> operands;
};

/// Composes expressions. Equal operands and equal terms are stored once.
class FormulaWriter {
 public:
  TermId operand(const Value& value);
  std::vector<TermId> operands(std::span<const Value> values);
  /// What the primitive computed, for an epilogue.
  TermId result(Element element) { return add({ScalarOp::Result, element}); }
  /// Copies `expression`, with operands[k] for its operand k, and returns its results.
  std::vector<TermId> append(const Expression& expression, std::span<const TermId> operands);
  /// Keeps only the terms and operands that `results` need.
  Formula finish(std::span<const TermId> results) const;

 private:
  TermId add(const Term& term);

  std::vector<Value> operands_;
  std::vector<Term> terms_;
  // Terms with one first argument form a list, which is all that add() has to search. Slot 0 lists the leaves.
  std::vector<TermId> latest_user_ = {-1};
  std::vector<TermId> previous_user_;
};

/// A Map's formula, a Reduce's prologue, or the identity for a Copy.
Formula formula_of(const Node& node);
/// `node` with another formula. A Copy becomes a Map.
Node with_formula(const Node& node, Formula formula);

}  // namespace recurra::fusion
