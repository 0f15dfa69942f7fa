#include "cpu/kernels/product.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <type_traits>

#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/product.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace recurra::cpu::HWY_NAMESPACE {
namespace {

constexpr int kAccumulators = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 12 : 24;
/// How many vectors of columns go with a number of rows.
constexpr int tile_vectors(std::int64_t rows) {
  return 2 * static_cast<int>(std::min<std::int64_t>(kAccumulators / 2 / rows, 4));
}

template <class Weight>
HWY_INLINE Floats load_weights(const std::byte* from) {
  const auto stored = hn::LoadU(hn::Rebind<Weight, decltype(kFloats)>(), reinterpret_cast<const Weight*>(from));
  if constexpr (std::is_same_v<Weight, float>) {
    return stored;
  } else if constexpr (std::is_same_v<Weight, std::int8_t>) {
    return hn::ConvertTo(kFloats, hn::PromoteTo(kIntegers, stored));
  } else {
    return hn::PromoteTo(kFloats, stored);
  }
}

/// Weights that a tile asks the cache for while it works: `step` bytes further on for each k.
struct Lookahead {
  const std::byte* start = nullptr;
  std::int64_t step = 0;
};

template <class Weight, int kRows, int kVectors>
HWY_NOINLINE void multiply_tile(const Product& product, std::int64_t row, std::int64_t vector, Lookahead ahead) {
  const float* a[kRows];
  Floats sums[kRows][kVectors];
  RECURRA_UNROLLED for (int r = 0; r < kRows; ++r) {
    a[r] = product.a.start + product.a.rows[row + r];
    RECURRA_UNROLLED for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::Zero(kFloats);
  }
  const std::int64_t panel_stride = product.b.panel_stride;
  const std::int64_t depth_stride = product.b.depth_stride;
  const std::byte* b = product.b.start + vector / 2 * panel_stride;
  const std::int64_t* end = product.a.depths + product.depth;
  _Pragma("GCC unroll 2") for (const std::int64_t* k = product.a.depths; k != end; ++k, b += depth_stride) {
    if constexpr (kRows > 3) {
      hwy::Prefetch(ahead.start);
      ahead.start += ahead.step;
    }
    // Whichever side needs fewer registers is held in them.
    if constexpr (kRows >= kVectors) {
      Floats weights[kVectors];
      RECURRA_UNROLLED for (int v = 0; v < kVectors; ++v) {
        weights[v] = load_weights<Weight>(b + v / 2 * panel_stride + v % 2 * kLanes * sizeof(Weight));
      }
      RECURRA_UNROLLED for (int r = 0; r < kRows; ++r) {
        const Floats value = splat(a[r][*k]);
        RECURRA_UNROLLED for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(value, weights[v], sums[r][v]);
      }
    } else {
      Floats values[kRows];
      RECURRA_UNROLLED for (int r = 0; r < kRows; ++r) values[r] = splat(a[r][*k]);
      RECURRA_UNROLLED for (int v = 0; v < kVectors; ++v) {
        const Floats weights = load_weights<Weight>(b + v / 2 * panel_stride + v % 2 * kLanes * sizeof(Weight));
        RECURRA_UNROLLED for (int r = 0; r < kRows; ++r) sums[r][v] = hn::MulAdd(values[r], weights, sums[r][v]);
      }
    }
  }

  const std::int64_t column = vector * kLanes;
  const float* scales = product.b.scales;
  const float* addend = product.addend;
  const std::int64_t addend_stride = product.addend_stride;
  float* out = product.out;
  const std::int64_t out_stride = product.out_stride;
  RECURRA_UNROLLED for (int r = 0; r < kRows; ++r) {
    RECURRA_UNROLLED for (int v = 0; v < kVectors; ++v) {
      Floats sum = sums[r][v];
      if constexpr (!std::is_same_v<Weight, float>) sum = hn::Mul(sum, load(scales + column + v * kLanes));
      if (addend != nullptr) sum = hn::Add(sum, load(addend + (row + r) * addend_stride + column + v * kLanes));
      store(sum, out + (row + r) * out_stride + column + v * kLanes);
    }
  }
}

/// Covers vectors [vector, end) of kRows rows with the widest tiles that fit.
template <class Weight, int kRows>
void multiply_strip(const Product& product, std::int64_t row, std::int64_t vector, std::int64_t end, Lookahead ahead) {
  constexpr int kWidest = tile_vectors(kRows);
  for (; vector + kWidest <= end; vector += kWidest) multiply_tile<Weight, kRows, kWidest>(product, row, vector, ahead);
  if constexpr (kWidest > 4) {
    for (; vector + 4 <= end; vector += 4) multiply_tile<Weight, kRows, 4>(product, row, vector, ahead);
  }
  for (; vector + 2 <= end; vector += 2) multiply_tile<Weight, kRows, 2>(product, row, vector, ahead);
  if (vector < end) multiply_tile<Weight, kRows, 1>(product, row, vector, ahead);
}

/// Each group of columns meets all rows while its weights are in the cache.
template <class Weight>
void multiply_block(const Product& product) {
  constexpr std::int64_t kAlwaysCached = 6144 / kLanes;
  using Strip = void (*)(const Product&, std::int64_t, std::int64_t, std::int64_t, Lookahead);
  static constexpr Strip kStrips[kTileRows] = {multiply_strip<Weight, 1>, multiply_strip<Weight, 2>,
                                               multiply_strip<Weight, 3>, multiply_strip<Weight, 4>,
                                               multiply_strip<Weight, 5>, multiply_strip<Weight, 6>};
  if (product.rows <= 3 && (!product.backwards || product.vectors * product.depth <= kAlwaysCached))
    return kStrips[product.rows - 1](product, 0, 0, product.vectors, {});

  // Tiles of nearly equal height, since a short last one would wait on its few sums.
  const std::int64_t tiles = (product.rows + kTileRows - 1) / kTileRows;
  const std::int64_t height = (product.rows + tiles - 1) / tiles;
  const std::int64_t tall_tiles = product.rows - tiles * (height - 1);
  const std::int64_t width = tile_vectors(height);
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
template <class Weight>
void multiply(const Product& product) {
  constexpr std::int64_t kCachedElements = 56 * 1024;
  constexpr std::int64_t kLongestDepth = 2048;
  if (product.rows * product.depth <= kCachedElements && product.depth <= kLongestDepth) {
    return multiply_block<Weight>(product);
  }
  const std::int64_t limit = std::clamp<std::int64_t>(kCachedElements / product.rows, 256, kLongestDepth);
  const std::int64_t parts = (product.depth + limit - 1) / limit;
  Product part = product;
  for (std::int64_t index = 0; index < parts; ++index) {
    part.depth = product.depth * (index + 1) / parts - product.depth * index / parts;
    multiply_block<Weight>(part);
    part.a.depths += part.depth;
    part.b.start += part.depth * part.b.depth_stride;
    part.addend = part.out;
    part.addend_stride = part.out_stride;
  }
}

void narrow(WeightFormat format, const float* from, std::byte* to, std::int64_t count) {
  constexpr hn::Rebind<hwy::float16_t, decltype(kFloats)> kHalves;
  constexpr hn::Rebind<std::int8_t, decltype(kFloats)> kBytes;
  for (std::int64_t index = 0; index < count; index += kLanes) {
    const Floats value = load(from + index);
    if (format == WeightFormat::Half) {
      hn::StoreU(hn::DemoteTo(kHalves, value), kHalves, reinterpret_cast<hwy::float16_t*>(to) + index);
    } else {
      hn::StoreU(hn::DemoteTo(kBytes, hn::NearestInt(value)), kBytes, reinterpret_cast<std::int8_t*>(to) + index);
    }
  }
}

const ProductKernels* product_table() {
  static const ProductKernels table = {
      hwy::TargetName(HWY_TARGET), kLanes, {multiply<float>, multiply<hwy::float16_t>, multiply<std::int8_t>}, narrow};
  return &table;
}

}  // namespace
}  // namespace recurra::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace recurra::cpu {

HWY_EXPORT(product_table);
const ProductKernels& product_kernels() { return *HWY_DYNAMIC_DISPATCH(product_table)(); }

}  // namespace recurra::cpu
#endif
