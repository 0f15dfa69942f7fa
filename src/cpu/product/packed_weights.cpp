#include "cpu/product/packed_weights.hpp"

#include "cpu/grid.hpp"
#include "cpu/product/weight_cache.hpp"
#include "graph/views.hpp"

namespace recurra::cpu {
namespace {

/// The offsets of b's elements along each group of axes.
struct WeightOffsets {
  Dims batches;
  Dims columns;
  Dims depths;

  WeightOffsets(const ProductLayout& layout, const Value& b)
      : batches(Grid({&b, 1}, 0, layout.batch_rank).all_offsets()),
        columns(Grid({&b, 1}, layout.first_column_axis(), layout.column_rank).all_offsets()),
        depths(Grid({&b, 1}, layout.first_depth_axis(), b.rank() - layout.first_depth_axis()).all_offsets()) {}
};

PackedMatrix pack(const Constant& weights, std::int64_t first, const Dims& column_offsets, const Dims& depths,
                  Precision precision) {
  const ColumnSource source(weights, depths);
  std::vector<WeightColumn> columns;
  columns.reserve(column_offsets.size());
  for (const std::int64_t offset : column_offsets) columns.push_back(source.at(first + offset));
  return {columns, std::ssize(depths), choose_encoding(columns, std::ssize(depths), precision)};
}

/// `make` takes b's constant. `variant` tells ways of packing apart.
template <class Make>
std::shared_ptr<const PackedWeights> cached(const ProductLayout& layout, std::int64_t variant,
                                            const StepRequest& request, const Make& make) {
  const Value& b = layout.b;
  const Constant& constant = *request.graph.tensor(b).constant;
  // Rows are left out, so that plans for other lengths find the same weights.
  Dims packing = {variant, product_kernels().lanes, b.view.offset};
  for (int axis = 0; axis < b.rank(); ++axis) {
    const int group = axis < layout.first_row_axis() ? 0 : axis < layout.first_depth_axis() ? 1 : 2;
    const bool is_row = group == 1 && axis < layout.first_column_axis();
    if (!is_row && b.shape()[axis] > 1) packing.insert(packing.end(), {group, b.shape()[axis], b.view.strides[axis]});
  }
  return request.options.weights->get<PackedWeights>(constant.digest(), std::move(packing),
                                                     [&] { return make(constant); });
}

}  // namespace

std::shared_ptr<const PackedWeights> pack_weights(const ProductLayout& layout, const StepRequest& request) {
  return cached(layout, 0, request, [&](const Constant& weights) {
    const WeightOffsets offsets(layout, layout.b);
    PackedWeights matrices;
    for (const std::int64_t batch : offsets.batches) {
      matrices.push_back(
          pack(weights, layout.b.view.offset + batch, offsets.columns, offsets.depths, request.options.precision));
    }
    return matrices;
  });
}

std::shared_ptr<const PackedWeights> pack_mixed_taps(const ProductLayout& layout, int tap_axis,
                                                     std::span<const TapMix> mixes, const StepRequest& request) {
  const std::int64_t tap = layout.b.view.strides[tap_axis];
  return cached(layout, 2 * tap + 1, request, [&](const Constant& weights) {
    const WeightOffsets offsets(layout, select(layout.b, tap_axis, 0));
    const auto depth = std::ssize(offsets.depths);
    const float* start = weights.as<float>() + layout.b.view.offset;
    PackedWeights matrices;
    for (const std::int64_t batch : offsets.batches) {
      for (const TapMix& mix : mixes) {
        std::vector<float> mixed;
        mixed.reserve(offsets.columns.size() * depth);
        for (const std::int64_t column : offsets.columns) {
          for (const std::int64_t k : offsets.depths) {
            const float* taps = start + batch + column + k;
            mixed.push_back(mix[0] * taps[0] + mix[1] * taps[tap] + mix[2] * taps[2 * tap]);
          }
        }
        const Constant matrix(Element::F32, std::ssize(mixed), mixed.data(), nullptr);
        matrices.push_back(pack(matrix, 0, multiples(std::ssize(offsets.columns), depth), multiples(depth, 1),
                                request.options.precision));
      }
    }
    return matrices;
  });
}

}  // namespace recurra::cpu
