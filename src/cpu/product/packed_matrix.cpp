#include "cpu/product/packed_matrix.hpp"

#include <algorithm>
#include <functional>

#include "cpu/product/panels.hpp"
#include "graph/view.hpp"

namespace recurra::cpu {
namespace {

void divide_columns(std::span<float> panel, std::span<const float> scales) {
  std::vector<float> factors(scales.size());
  std::ranges::transform(scales, factors.begin(), [](float scale) { return 1 / scale; });
  for (auto row = panel.begin(); row != panel.end(); row += std::ssize(factors)) {
    std::transform(factors.begin(), factors.end(), row, row, std::multiplies());
  }
}

}  // namespace

PackedMatrix::PackedMatrix(std::span<const WeightColumn> columns, std::int64_t depth, WeightEncoding encoding)
    : encoding_(std::move(encoding)), depth_(depth) {
  const ProductKernels& kernels = product_kernels();
  multiply_ = kernels.multiply[static_cast<std::size_t>(format())];
  lanes_ = kernels.lanes;
  const std::int64_t width = 2 * lanes_;
  const std::int64_t panels = ceil_div(std::ssize(columns), width);
  depth_stride_ = width * byte_size(format());
  panel_stride_ = depth * depth_stride_;
  data_ = AlignedBuffer::for_weights(panels * panel_stride_);

  const bool narrow = format() != WeightFormat::Float;
  if (narrow) encoding_.scales.resize(panels * width, 1);
  const bool as_stored = format() == WeightFormat::Int8 && std::ranges::none_of(columns, &WeightColumn::start);
  std::vector<float> wide(narrow && !as_stored ? depth * width : 0);
  for (std::int64_t panel = 0; panel < panels; ++panel) {
    std::byte* target = data_.data() + panel * panel_stride_;
    const std::span rest = columns.subspan(panel * width);
    if (!narrow) {
      gather_panel(rest, depth, width, reinterpret_cast<float*>(target));
    } else if (as_stored) {
      gather_panel(rest, depth, width, reinterpret_cast<std::int8_t*>(target));
    } else {
      gather_panel(rest, depth, width, wide.data());
      divide_columns(wide, std::span(encoding_.scales).subspan(panel * width, width));
      kernels.narrow(format(), wide.data(), target, depth * width);
    }
  }
}

const char* PackedMatrix::format_name() const {
  return std::array{"fp32", "24-bit fixed point", "fp16", "int8"}[static_cast<std::size_t>(format())];
}

}  // namespace recurra::cpu
