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
  PackedMatrix(std::span<const WeightColumn> columns, std::int64_t depth, WeightEncoding encoding);

  WeightFormat format() const { return encoding_.format; }
  /// Such as "fp32".
  const char* format_name() const;

  std::int64_t depth() const { return depth_; }
  /// Padded to whole panels.
  std::int64_t vectors() const { return panel_stride_ == 0 ? 0 : data_.size() / panel_stride_ * 2; }

  /// From an even vector of columns on.
  RightMatrix columns_from(std::int64_t first_vector) const {
    const float* scales = encoding_.scales.empty() ? nullptr : encoding_.scales.data() + first_vector * lanes_;
    return {data_.data() + first_vector / 2 * panel_stride_, panel_stride_, depth_stride_, scales};
  }

  /// Completes `product` with these weights, from an even vector of columns on, and runs it.
  void multiply(Product& product, std::int64_t first_vector) const {
    product.b = columns_from(first_vector);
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
