#include "cpu/kernels/crossed.hpp"

#include <cmath>

#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/crossed.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/tiling-inl.h"

HWY_BEFORE_NAMESPACE();
namespace recurra::cpu::HWY_NAMESPACE {
namespace {

/// The depth goes in runs of a crossed pair, a plain k, a pair that is crossed by subtraction, and a plain k. The two
/// signs keep the excess small when values share a sign. What is left after the last whole run is plain.
constexpr std::int64_t kRun = 6;

/// The sign with which the product of elements k and k + 1 counts in an excess.
constexpr auto kPairSigns = [] {
  std::array<float, kRun + kLanes> signs = {};
  for (std::size_t k = 0; k < signs.size(); k += kRun / 2) signs[k] = k % kRun == 0 ? 1 : -1;
  return signs;
}();

/// Its square bounds what crossing adds to the partial sums of a row or column, and so their rounding errors.
HWY_INLINE Floats size_from(Floats fourth_powers, Floats excess) {
  constexpr float kLeastSquare = 0x1p-60F;
  return hn::Sqrt(vector_max(hn::Sqrt(fourth_powers), hn::Max(hn::Abs(excess), splat(kLeastSquare))));
}

HWY_INLINE Floats add_fourth_power(Floats value, Floats sum) {
  const Floats square = hn::Mul(value, value);
  return hn::MulAdd(square, square, sum);
}

HWY_INLINE Floats load_weights(const std::byte* b, std::int64_t panel_stride, std::int64_t k, std::int64_t vector) {
  return load(reinterpret_cast<const float*>(b + vector / 2 * panel_stride) + (2 * k + vector % 2) * kLanes);
}

float measure_columns(const RightMatrix& b, std::int64_t depth, std::int64_t vectors, float* excesses) {
  Floats largest = splat(0);
  for (std::int64_t vector = 0; vector < vectors; ++vector) {
    const auto weights = [&](std::int64_t k) HWY_ATTR { return load_weights(b.start, b.panel_stride, k, vector); };
    Floats fourth_powers = splat(0);
    Floats excess = splat(0);
    for (std::int64_t k = 0; k < depth; ++k) fourth_powers = add_fourth_power(weights(k), fourth_powers);
    for (std::int64_t k = 0; k + kRun <= depth; k += kRun) {
      excess = hn::Add(excess, hn::NegMulAdd(weights(k + 3), weights(k + 4), hn::Mul(weights(k), weights(k + 1))));
    }
    store(excess, excesses + vector * kLanes);
    largest = vector_max(largest, size_from(fourth_powers, excess));
  }
  return hn::AllFalse(kFloats, hn::IsNaN(largest)) ? hn::ReduceMax(kFloats, largest) : NAN;
}

/// Leaves each row's sum of fourth powers and its excess.
HWY_INLINE void measure_row(const float* row, std::int64_t depth, float& fourth_power_sum, float& excess_sum) {
  const std::int64_t crossed = depth / kRun * kRun;
  Floats fourth_powers = splat(0);
  Floats excess = splat(0);
  std::int64_t k = 0;
  const auto add = [&](Floats values, Floats following) HWY_ATTR {
    fourth_powers = add_fourth_power(values, fourth_powers);
    excess = hn::MulAdd(hn::Mul(values, load(&kPairSigns[k % kRun])), following, excess);
  };
  for (; k + kLanes < crossed; k += kLanes) add(load(row + k), load(row + k + 1));
  for (; k < depth; k += kLanes) {
    add(load_first(row + k, std::min(depth - k, kLanes)),
        load_first(row + k + 1, std::max<std::int64_t>(crossed - k - 1, 0)));
  }
  fourth_power_sum = hn::ReduceSum(kFloats, fourth_powers);
  excess_sum = hn::ReduceSum(kFloats, excess);
}

void scale_rows(const LeftMatrix& a, std::int64_t rows, std::int64_t depth, float size, float* to,
                std::int64_t to_stride, float* factors, float* excesses) {
  // A vector's worth of rows share their roots and divisions.
  for (std::int64_t first = 0; first < rows; first += kLanes) {
    const std::int64_t count = std::min(rows - first, kLanes);
    std::array<float, kLanes> fourth_powers = {};
    std::array<float, kLanes> unscaled_excesses = {};
    for (std::int64_t row = 0; row < count; ++row) {
      measure_row(a.start + a.rows[first + row], depth, fourth_powers[row], unscaled_excesses[row]);
    }
    const Floats excess = load(unscaled_excesses.data());
    const Floats factor = hn::Div(size_from(load(fourth_powers.data()), excess), splat(size));
    const Floats scale = hn::Div(splat(1), factor);
    store_first(factor, factors + first, count);
    store_first(hn::Mul(hn::Mul(excess, scale), scale), excesses + first, count);
    std::array<float, kLanes> scales;
    store(scale, scales.data());
    for (std::int64_t row = 0; row < count; ++row) {
      const float* from = a.start + a.rows[first + row];
      float* scaled = to + (first + row) * to_stride;
      const Floats row_scale = splat(scales[row]);
      std::int64_t k = 0;
      for (; k + kLanes <= depth; k += kLanes) store(hn::Mul(load(from + k), row_scale), scaled + k);
      if (k < depth) store(hn::Mul(load_first(from + k, depth - k), row_scale), scaled + k);
    }
  }
}

struct CrossedTiles {
  static constexpr std::int64_t kMostRows = kRegisters == 32 ? 8 : 4;
  static constexpr std::int64_t kDepthUnit = kRun;
  static constexpr int vectors(std::int64_t rows) { return rows * 4 <= kRegisters - 12 ? 4 : 2; }

  template <int kRows, int kVectors>
  static HWY_NOINLINE void multiply(const Product& product, std::int64_t row, std::int64_t vector, Lookahead ahead) {
    const std::int64_t column = vector * kLanes;
    const float* a[kRows];
    Floats sums[kRows][kVectors];
    RECURRA_UNROLLED for (int r = 0; r < kRows; ++r) {
      a[r] = product.a.start + product.a.rows[row + r] + product.a.depths[0];
      RECURRA_UNROLLED for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = product.a.excesses == nullptr
                         ? splat(0)
                         : hn::Sub(splat(-product.a.excesses[row + r]), load(product.b.excesses + column + v * kLanes));
      }
    }
    const std::int64_t panel_stride = product.b.panel_stride;
    const std::byte* b = product.b.start + vector / 2 * panel_stride;

    const auto add_plain = [&](std::int64_t k) HWY_ATTR __attribute__((always_inline)) {
      Floats weights[kVectors];
      RECURRA_UNROLLED for (int v = 0; v < kVectors; ++v) weights[v] = load_weights(b, panel_stride, k, v);
      RECURRA_UNROLLED for (int r = 0; r < kRows; ++r) {
        const Floats value = splat(a[r][k]);
        RECURRA_UNROLLED for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(value, weights[v], sums[r][v]);
      }
    };
    const auto add_crossed = [&](std::int64_t k, bool subtracts) HWY_ATTR __attribute__((always_inline)) {
      Floats b0[kVectors];
      Floats b1[kVectors];
      RECURRA_UNROLLED for (int v = 0; v < kVectors; ++v) {
        b0[v] = load_weights(b, panel_stride, k, v);
        b1[v] = load_weights(b, panel_stride, k + 1, v);
      }
      RECURRA_UNROLLED for (int r = 0; r < kRows; ++r) {
        const Floats a0 = splat(a[r][k]);
        const Floats a1 = splat(a[r][k + 1]);
        RECURRA_UNROLLED for (int v = 0; v < kVectors; ++v) {
          sums[r][v] = subtracts ? hn::NegMulAdd(hn::Sub(a0, b1[v]), hn::Sub(a1, b0[v]), sums[r][v])
                                 : hn::MulAdd(hn::Add(a0, b1[v]), hn::Add(a1, b0[v]), sums[r][v]);
        }
      }
    };
    const std::int64_t depth = product.depth;
    std::int64_t k = 0;
    for (; k + kRun <= depth; k += kRun) {
      RECURRA_UNROLLED for (int half = 0; half < 2; ++half) {
        RECURRA_UNROLLED for (int fetch = 0; fetch < 3; ++fetch) ahead.fetch();
        add_crossed(k + 3 * half, half == 1);
        add_plain(k + 3 * half + 2);
      }
    }
    for (; k < depth; ++k) add_plain(k);

    RECURRA_UNROLLED for (int r = 0; r < kRows; ++r) {
      const Floats factor = splat(product.a.factors[row + r]);
      RECURRA_UNROLLED for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::Mul(sums[r][v], factor);
    }
    store_tile(sums, product, row, column);
  }
};

const CrossedKernels* crossed_table() {
  static const CrossedKernels table = {measure_columns, scale_rows, multiply_in_tiles<CrossedTiles>};
  return &table;
}

}  // namespace
}  // namespace recurra::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace recurra::cpu {

HWY_EXPORT(crossed_table);
const CrossedKernels& crossed_kernels() { return *HWY_DYNAMIC_DISPATCH(crossed_table)(); }

}  // namespace recurra::cpu
#endif
