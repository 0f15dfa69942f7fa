#include "cpu/product/packed_matrix.hpp"

#include <algorithm>

#include "graph/view.hpp"

namespace recurra::cpu {
namespace {

/// Writes [depth, width] floats. A few values of k at a time keep both sides in the cache, whichever way they lie.
void gather_panel(std::span<const WeightColumn> columns, const float* scales, std::int64_t depth, std::int64_t width,
                  float* panel) {
  constexpr std::int64_t kStretch = 64;
  for (std::int64_t first = 0; first < depth; first += kStretch) {
    const std::int64_t end = std::min(first + kStretch, depth);
    for (std::int64_t index = 0; index < width; ++index) {
      const WeightColumn column = index < std::ssize(columns) ? columns[index] : WeightColumn();
      const float factor = scales == nullptr ? 1 : 1 / scales[index];
      for (std::int64_t k = first; k < end; ++k) {
        panel[k * width + index] = column.start == nullptr ? 0 : column.start[column.depths[k]] * factor;
      }
    }
  }
}

}  // namespace

PackedMatrix::PackedMatrix(std::span<const WeightColumn> columns, std::int64_t depth, Precision precision)
    : encoding_(choose_encoding(columns, depth, precision)), depth_(depth) {
  const ProductKernels& kernels = product_kernels();
  multiply_ = kernels.multiply[static_cast<std::size_t>(format())];
  lanes_ = kernels.lanes;
  const std::int64_t width = 2 * lanes_;
  const std::int64_t panels = ceil_div(std::ssize(columns), width);
  depth_stride_ = width * byte_size(format());
  panel_stride_ = depth * depth_stride_;
  data_ = AlignedBuffer::populated(panels * panel_stride_);

  const bool narrow = format() != WeightFormat::Float;
  if (narrow) encoding_.scales.resize(panels * width, 1);
  std::vector<float> wide(narrow ? depth * width : 0);
  for (std::int64_t panel = 0; panel < panels; ++panel) {
    std::byte* target = data_.data() + panel * panel_stride_;
    gather_panel(columns.subspan(panel * width), narrow ? &encoding_.scales[panel * width] : nullptr, depth, width,
                 narrow ? wide.data() : reinterpret_cast<float*>(target));
    if (narrow) kernels.narrow(format(), wide.data(), target, depth * width);
  }
}

const char* PackedMatrix::format_name() const {
  return std::array{"fp32", "fp16", "int8"}[static_cast<std::size_t>(format())];
}

}  // namespace recurra::cpu
