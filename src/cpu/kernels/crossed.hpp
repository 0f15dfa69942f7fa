#pragma once

#include "cpu/kernels/product.hpp"

// Winograd's inner product, for processors whose adders work beside their multipliers:
//
//   a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1
//
// The last two terms, summed over the depth, are the excess of a row and that of a column, and are found once for
// each. Two of every three k are crossed so, which keeps both kinds of unit busy. The two sides are added to each
// other, so each row is first scaled to the size of the columns: the root of what such terms add up to.

namespace recurra::cpu {

struct CrossedKernels {
  /// Writes the excess of each column of fp32 weights, and gives the size of the largest: NaN or infinite if any
  /// weight is.
  float (*measure_columns)(const RightMatrix& b, std::int64_t depth, std::int64_t vectors, float* excesses);
  /// Copies each row of `a`, whose depths are 0, 1, 2 and so on, scaled to `size`. A row's factor undoes that: it is
  /// its own size over `size`, and NaN or infinite if any of its elements is. `to` has room for whole vectors.
  void (*scale_rows)(const LeftMatrix& a, std::int64_t rows, std::int64_t depth, float size, float* to,
                     std::int64_t to_stride, float* factors, float* excesses);
  /// For rows from scale_rows, with the factors and both excesses filled in.
  ProductRoutine multiply;
};
const CrossedKernels& crossed_kernels();

}  // namespace recurra::cpu
