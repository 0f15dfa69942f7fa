#pragma once

#include <optional>
#include <vector>

#include "cpu/step.hpp"

namespace recurra::cpu {

/// A MatMul as the kernel wants it: weights on the right, and in the batch only the axes along which they change.
/// Every operand has all the axes [batch..., rows..., columns..., depth...] and repeats along those it lacks.
struct ProductLayout {
  Value a;
  Value b;
  std::vector<Value> ending;  ///< The epilogue's operands and the output, without the depth.
  int batch_rank = 0;
  int row_rank = 0;
  int column_rank = 0;
  int depth_rank = 0;
  bool constant_b = false;
  std::size_t b_input = 1;  ///< Which of the node's inputs b is.

  ProductLayout(const MatMul& product, const StepRequest& request);

  int first_row_axis() const { return batch_rank; }
  int first_column_axis() const { return batch_rank + row_rank; }
  int first_depth_axis() const { return batch_rank + row_rank + column_rank; }
  std::int64_t batches() const { return count(0, batch_rank); }
  std::int64_t rows() const { return count(first_row_axis(), row_rank); }
  std::int64_t columns() const { return count(first_column_axis(), column_rank); }
  std::int64_t depth() const { return count(first_depth_axis(), depth_rank); }

  /// The product for `count` positions of a row axis, `step` apart.
  ProductLayout sliced(int axis, std::int64_t first, std::int64_t count, std::int64_t step = 1) const;

  /// Whether the product is better run as a sum over a * b: packing does not pay, or it would leave lanes idle.
  bool suits_reduction() const;

 private:
  std::int64_t count(int first, int rank) const { return element_count(std::span(a.shape()).subspan(first, rank)); }
};

/// If an epilogue begins by adding an operand to Result, that operand's number and the epilogue that is left.
struct Addend {
  std::size_t operand;
  Expression rest;
};
std::optional<Addend> split_addend(const Expression& epilogue);

}  // namespace recurra::cpu
