#pragma once

#include <vector>

#include "cpu/kernels/crossed.hpp"
#include "cpu/product/packed_matrix.hpp"
#include "cpu/step.hpp"

namespace recurra::cpu {

/// What a crossed product needs to know of a matrix of fp32 weights.
struct CrossedColumns {
  explicit CrossedColumns(const PackedMatrix& weights);

  std::vector<float> excesses;
  float size = 0;
};

/// Multiplies by Winograd's inner product (see kernels/crossed.hpp). Its error is that of fp32 relative to 1, so it is
/// for sums that go into a sigmoid or tanh. A row for which that would not hold gets the plain product.
class CrossedProduct {
 public:
  /// Whether there is enough work to pay for scaling the rows.
  static bool pays(std::int64_t rows, std::int64_t depth, std::int64_t columns);

  /// `weights` and `columns` must outlive it.
  CrossedProduct(const PackedMatrix& weights, const CrossedColumns& columns, std::int64_t most_rows);

  std::int64_t scratch_bytes() const { return scratch_.bytes(); }
  /// Comes once before any number of multiply() with these rows, whose elements must be adjacent.
  void prepare(const LeftMatrix& a, std::int64_t rows, std::byte* scratch) const;
  /// As PackedMatrix::multiply.
  void multiply(Product& product, std::int64_t first_vector, const std::byte* scratch) const;

 private:
  const CrossedKernels& kernels_ = crossed_kernels();
  const PackedMatrix& weights_;
  const CrossedColumns& columns_;
  std::int64_t lanes_ = product_kernels().lanes;
  float largest_factor_;
  std::int64_t row_stride_;
  Dims row_offsets_;
  ScratchLayout scratch_;
  // In the scratch memory.
  std::int64_t scaled_rows_;
  std::int64_t factors_;
  std::int64_t excesses_;
};

}  // namespace recurra::cpu
