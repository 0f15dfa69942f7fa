// Covers a product with tiles of sums, in an order that suits the caches. Included once for each target.
//
// `Tiles` gives kMostRows, vectors(rows) for the width that goes with a height, kDepthUnit for the multiple at which
// the depth may be cut, and multiply<kRows, kVectors>(product, row, vector, lookahead).
#if defined(RECURRA_CPU_KERNELS_TILING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RECURRA_CPU_KERNELS_TILING_INL_H
#undef RECURRA_CPU_KERNELS_TILING_INL_H
#else
#define RECURRA_CPU_KERNELS_TILING_INL_H
#endif

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <utility>

#include "cpu/kernels/product.hpp"
#include "cpu/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace recurra::cpu::HWY_NAMESPACE {

constexpr int kRegisters = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 16 : 32;

/// Weights that a tile asks the cache for while it works: `step` bytes further on for each k.
struct Lookahead {
  const std::byte* start = nullptr;
  std::int64_t step = 0;

  HWY_INLINE void fetch() {
    hwy::Prefetch(start);
    start += step;
  }
};

/// Adds the addend, if there is one.
template <int kRows, int kVectors>
HWY_INLINE void store_tile(const Floats (&sums)[kRows][kVectors], const Product& product, std::int64_t row,
                           std::int64_t column) {
  const float* addend = product.addend;
  const std::int64_t addend_stride = product.addend_stride;
  float* out = product.out;
  const std::int64_t out_stride = product.out_stride;
  RECURRA_UNROLLED for (int r = 0; r < kRows; ++r) {
    RECURRA_UNROLLED for (int v = 0; v < kVectors; ++v) {
      Floats sum = sums[r][v];
      if (addend != nullptr) sum = hn::Add(sum, load(addend + (row + r) * addend_stride + column + v * kLanes));
      store(sum, out + (row + r) * out_stride + column + v * kLanes);
    }
  }
}

/// Covers vectors [vector, end) of kRows rows with the widest tiles that fit.
template <class Tiles, int kRows>
void multiply_strip(const Product& product, std::int64_t row, std::int64_t vector, std::int64_t end, Lookahead ahead) {
  constexpr int kWidest = Tiles::vectors(kRows);
  for (; vector + kWidest <= end; vector += kWidest) {
    Tiles::template multiply<kRows, kWidest>(product, row, vector, ahead);
  }
  if constexpr (kWidest > 4) {
    for (; vector + 4 <= end; vector += 4) Tiles::template multiply<kRows, 4>(product, row, vector, ahead);
  }
  for (; vector + 2 <= end; vector += 2) Tiles::template multiply<kRows, 2>(product, row, vector, ahead);
  if (vector < end) Tiles::template multiply<kRows, 1>(product, row, vector, ahead);
}

template <class Tiles, std::size_t... kIndex>
constexpr auto strips_by_height(std::index_sequence<kIndex...> /*heights*/) {
  return std::array{&multiply_strip<Tiles, kIndex + 1>...};
}

/// Each group of columns meets all rows while its weights are in the cache.
template <class Tiles>
void multiply_block(const Product& product) {
  constexpr std::int64_t kAlwaysCached = 6144 / kLanes;
  static constexpr auto kStrips = strips_by_height<Tiles>(std::make_index_sequence<Tiles::kMostRows>());
  if (product.rows <= 3 && (!product.backwards || product.vectors * product.depth <= kAlwaysCached))
    return kStrips[product.rows - 1](product, 0, 0, product.vectors, {});

  // Tiles of nearly equal height, since a short last one would wait on its few sums.
  const std::int64_t tiles = (product.rows + Tiles::kMostRows - 1) / Tiles::kMostRows;
  const std::int64_t height = (product.rows + tiles - 1) / tiles;
  const std::int64_t tall_tiles = product.rows - tiles * (height - 1);
  const std::int64_t width = Tiles::vectors(height);
  const std::int64_t groups = (product.vectors + width - 1) / width;
  const std::int64_t group_bytes = width / 2 * product.b.panel_stride;
  // Between them the tiles fetch the next group's weights.
  const std::int64_t step = std::min<std::int64_t>((width / 2 * product.b.depth_stride + tiles - 1) / tiles, 64);
  // A lone tile soon needs what it fetches, and does better to look ahead in its own weights unless they are many.
  const bool looks_nearby = tiles == 1 && product.b.panel_stride <= 65536;
  const std::int64_t direction = product.backwards ? -1 : 1;
  std::int64_t group = product.backwards ? groups - 1 : 0;
  for (std::int64_t done = 0; done < groups; ++done, group += direction) {
    Lookahead ahead = {product.b.start + group * group_bytes + (looks_nearby ? 1024 : direction * group_bytes), step};
    const std::int64_t end = std::min((group + 1) * width, product.vectors);
    for (std::int64_t tile = 0, row = 0; tile < tiles; ++tile) {
      const std::int64_t rows = tile < tall_tiles ? height : height - 1;
      kStrips[rows - 1](product, row, group * width, end, ahead);
      row += rows;
      ahead.start += step * product.depth;
    }
  }
}

/// Splits the depth so that the rows stay in the second-level cache.
template <class Tiles>
void multiply_in_tiles(const Product& product) {
  constexpr std::int64_t kCachedElements = 56 * 1024;
  constexpr std::int64_t kLongestDepth = 2048;
  if (product.rows * product.depth <= kCachedElements && product.depth <= kLongestDepth) {
    return multiply_block<Tiles>(product);
  }
  const std::int64_t limit = std::clamp<std::int64_t>(kCachedElements / product.rows, 256, kLongestDepth);
  Product part = product;
  for (std::int64_t parts = (product.depth + limit - 1) / limit, left = product.depth; parts > 0; --parts) {
    part.depth = parts == 1 ? left : left / parts / Tiles::kDepthUnit * Tiles::kDepthUnit;
    multiply_block<Tiles>(part);
    left -= part.depth;
    part.a.depths += part.depth;
    part.b.start += part.depth * part.b.depth_stride;
    part.addend = part.out;
    part.addend_stride = part.out_stride;
    part.a.excesses = nullptr;
  }
}

}  // namespace recurra::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
