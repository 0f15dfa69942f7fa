#pragma once

#include <span>
#include <vector>

#include "cpu/kernels/product.hpp"
#include "cpu/platform/aligned_buffer.hpp"
#include "cpu/product/weight_format.hpp"

namespace recurra::cpu {

/// Constant weights, laid out in the order in which a product reads them.
class PackedMatrix {
 public:
  PackedMatrix() = default;
  PackedMatrix(std::span<const WeightColumn> columns, std::int64_t depth, Precision precision);

  WeightFormat format() const { return encoding_.format; }
  /// "fp32", "fp16" or "int8".
  const char* format_name() const;

  /// Completes `product` with these weights, from an even vector of columns on, and runs it.
  void multiply(Product& product, std::int64_t first_vector) const {
    const float* scales = encoding_.scales.empty() ? nullptr : encoding_.scales.data() + first_vector * lanes_;
    product.b = {data_.data() + first_vector / 2 * panel_stride_, panel_stride_, depth_stride_, scales};
    product.depth = depth_;
    multiply_(product);
  }

 private:
  WeightEncoding encoding_;
  AlignedBuffer data_;
  ProductRoutine multiply_ = nullptr;
  std::int64_t lanes_ = 0;
  std::int64_t depth_ = 0;
  std::int64_t depth_stride_ = 0;
  std::int64_t panel_stride_ = 0;
};

}  // namespace recurra::cpu
