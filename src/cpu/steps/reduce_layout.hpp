#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cpu/kernels/fold.hpp"
#include "cpu/step.hpp"

namespace recurra::cpu {

/// A reduction's axes, arranged as taps (reduced), rows (kept) and columns, along which the vectors lie.
struct ReduceLayout {
  bool keeps_columns = false;
  int tap_rank = 0;
  int row_rank = 0;
  std::vector<Value> operands;  ///< [taps..., rows..., columns...]
  std::vector<Value> ending;    ///< The epilogue's operands and the output: [rows..., any kept columns...]

  /// `values` are the node's inputs, then its output.
  ReduceLayout(const Reduce& reduce, std::span<const Value> values, const StepRequest& request);
  int column_rank() const { return operands[0].rank() - tap_rank - row_rank; }
};

/// The type of what is reduced.
Element reduced_element(const Reduce& reduce);
FoldKind fold_kind(Reduction reduction);

/// A prologue that a fold kernel can read straight from its operands.
struct DirectFold {
  FoldKind kind;
  std::vector<Value> sources;
};
std::optional<DirectFold> find_direct_fold(const Reduce& reduce, const ReduceLayout& layout);

}  // namespace recurra::cpu
