#include "cpu/kernels/product.hpp"

#include <algorithm>
#include <type_traits>

#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/product.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/tiling-inl.h"

HWY_BEFORE_NAMESPACE();
namespace recurra::cpu::HWY_NAMESPACE {
namespace {

/// Stands for a weight of WeightFormat::Fixed24. For each k, a panel has a vector of 32-bit words and one of 16-bit
/// words. The first vector of weights is the long words as they are. The second has their low bytes above the short
/// words, and a zero byte below.
struct Fixed24 {};

/// Vector `half` of the two that a panel has for one k.
template <class Weight>
HWY_INLINE Floats load_weights(const std::byte* pair, int half) {
  if constexpr (std::is_same_v<Weight, Fixed24>) {
    const Integers words = hn::LoadU(kIntegers, reinterpret_cast<const std::int32_t*>(pair));
    if (half == 0) return hn::ConvertTo(kFloats, words);
    const auto* shorts = reinterpret_cast<const std::uint16_t*>(pair + kLanes * sizeof(std::int32_t));
    const Integers low = hn::PromoteTo(kIntegers, hn::LoadU(hn::Rebind<std::uint16_t, decltype(kFloats)>(), shorts));
    return hn::ConvertTo(kFloats, hn::Or(hn::ShiftLeft<24>(words), hn::ShiftLeft<8>(low)));
  } else {
    const auto stored =
        hn::LoadU(hn::Rebind<Weight, decltype(kFloats)>(), reinterpret_cast<const Weight*>(pair) + half * kLanes);
    if constexpr (std::is_same_v<Weight, float>) {
      return stored;
    } else if constexpr (std::is_same_v<Weight, std::int8_t>) {
      return hn::ConvertTo(kFloats, hn::PromoteTo(kIntegers, stored));
    } else {
      return hn::PromoteTo(kFloats, stored);
    }
  }
}

template <class Weight, int kRows, int kVectors>
HWY_INLINE void multiply_tile(const Product& product, std::int64_t row, std::int64_t vector, Lookahead ahead) {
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
    if constexpr (kRows > 3) ahead.fetch();
    // Whichever side needs fewer registers is held in them.
    if constexpr (kRows >= kVectors) {
      Floats weights[kVectors];
      RECURRA_UNROLLED for (int v = 0; v < kVectors; ++v) {
        weights[v] = load_weights<Weight>(b + v / 2 * panel_stride, v % 2);
      }
      RECURRA_UNROLLED for (int r = 0; r < kRows; ++r) {
        const Floats value = splat(a[r][*k]);
        RECURRA_UNROLLED for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(value, weights[v], sums[r][v]);
      }
    } else {
      Floats values[kRows];
      RECURRA_UNROLLED for (int r = 0; r < kRows; ++r) values[r] = splat(a[r][*k]);
      RECURRA_UNROLLED for (int v = 0; v < kVectors; ++v) {
        const Floats weights = load_weights<Weight>(b + v / 2 * panel_stride, v % 2);
        RECURRA_UNROLLED for (int r = 0; r < kRows; ++r) sums[r][v] = hn::MulAdd(values[r], weights, sums[r][v]);
      }
    }
  }

  const std::int64_t column = vector * kLanes;
  if constexpr (!std::is_same_v<Weight, float>) {
    RECURRA_UNROLLED for (int v = 0; v < kVectors; ++v) {
      const Floats scales = load(product.b.scales + column + v * kLanes);
      RECURRA_UNROLLED for (int r = 0; r < kRows; ++r) sums[r][v] = hn::Mul(sums[r][v], scales);
    }
  }
  store_tile(sums, product, row, column);
}

template <class Weight>
struct PlainTiles {
  static constexpr std::int64_t kMostRows = kTileRows;
  static constexpr std::int64_t kDepthUnit = 1;
  static constexpr int vectors(std::int64_t rows) {
    constexpr int kAccumulators = kRegisters * 3 / 4;
    return 2 * static_cast<int>(std::min<std::int64_t>(kAccumulators / 2 / rows, 4));
  }
  template <int kRows, int kVectors>
  static HWY_NOINLINE void multiply(const Product& product, std::int64_t row, std::int64_t vector, Lookahead ahead) {
    multiply_tile<Weight, kRows, kVectors>(product, row, vector, ahead);
  }
};

void narrow_to_fixed24(const float* from, std::byte* to, std::int64_t count) {
  constexpr hn::RebindToUnsigned<decltype(kIntegers)> kWords;
  constexpr hn::Rebind<std::uint16_t, decltype(kFloats)> kShorts;
  const Integers low_byte = hn::Set(kIntegers, 0xFF);
  for (std::int64_t index = 0; index < count; index += 2 * kLanes) {
    const Integers second = hn::NearestInt(hn::Mul(load(from + index + kLanes), splat(1.0F / 256)));
    const Integers lodger = hn::And(hn::ShiftRight<16>(second), low_byte);
    // The nearest word to the first weight among those with that low byte.
    const Integers raised = hn::Add(hn::NearestInt(load(from + index)), hn::Sub(hn::Set(kIntegers, 128), lodger));
    auto* words = reinterpret_cast<std::int32_t*>(to + index * byte_size(WeightFormat::Fixed24));
    hn::StoreU(hn::Or(hn::AndNot(low_byte, raised), lodger), kIntegers, words);
    hn::StoreU(hn::TruncateTo(kShorts, hn::BitCast(kWords, second)), kShorts,
               reinterpret_cast<std::uint16_t*>(words + kLanes));
  }
}

void narrow(WeightFormat format, const float* from, std::byte* to, std::int64_t count) {
  if (format == WeightFormat::Fixed24) return narrow_to_fixed24(from, to, count);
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
      hwy::TargetName(HWY_TARGET),
      kLanes,
      {multiply_in_tiles<PlainTiles<float>>, multiply_in_tiles<PlainTiles<Fixed24>>,
       multiply_in_tiles<PlainTiles<hwy::float16_t>>, multiply_in_tiles<PlainTiles<std::int8_t>>},
      narrow};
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
