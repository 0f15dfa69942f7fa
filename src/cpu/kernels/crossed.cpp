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

/// Sums along rows or columns.
struct Measures {
  Floats excess;
  Floats pair_squares;
  Floats squares;

  static HWY_INLINE Measures zeros() { return {splat(0), splat(0), splat(0)}; }

  HWY_INLINE void add_element(Floats value) { squares = hn::MulAdd(value, value, squares); }
  HWY_INLINE void add_pair(Floats signed_product) {
    excess = hn::Add(excess, signed_product);
    pair_squares = hn::MulAdd(signed_product, signed_product, pair_squares);
  }

  /// Its square is about what crossing adds to partial sums, with which their rounding errors grow.
  HWY_INLINE Floats size() const {
    // Sparse values have no pairs to speak of, and must not be scaled to infinity.
    const Floats least = hn::MulAdd(squares, splat(0x1p-20F), splat(0x1p-60F));
    return hn::Sqrt(vector_max(hn::Max(hn::Sqrt(pair_squares), hn::Abs(excess)), least));
  }
};

HWY_INLINE Floats load_weights(const std::byte* b, std::int64_t panel_stride, std::int64_t k, std::int64_t vector) {
  return load(reinterpret_cast<const float*>(b + vector / 2 * panel_stride) + (2 * k + vector % 2) * kLanes);
}

float measure_columns(const RightMatrix& b, std::int64_t depth, std::int64_t vectors, float* excesses) {
  Floats largest = splat(0);
  for (std::int64_t vector = 0; vector < vectors; ++vector) {
    const auto weights = [&](std::int64_t k) HWY_ATTR { return load_weights(b.start, b.panel_stride, k, vector); };
    Measures measures = Measures::zeros();
    for (std::int64_t k = 0; k < depth; ++k) measures.add_element(weights(k));
    for (std::int64_t k = 0; k + kRun <= depth; k += kRun) {
      measures.add_pair(hn::Mul(weights(k), weights(k + 1)));
      measures.add_pair(hn::Mul(hn::Neg(weights(k + 3)), weights(k + 4)));
    }
    store(measures.excess, excesses + vector * kLanes);
    largest = vector_max(largest, measures.size());
  }
  return hn::AllFalse(kFloats, hn::IsNaN(largest)) ? hn::ReduceMax(kFloats, largest) : NAN;
}

/// The lanes are still to be added up.
HWY_INLINE Measures measure_row(const float* row, std::int64_t depth) {
  const std::int64_t crossed = depth / kRun * kRun;
  Measures measures = Measures::zeros();
  std::int64_t k = 0;
  const auto add = [&](Floats values, Floats following) HWY_ATTR {
    measures.add_element(values);
    measures.add_pair(hn::Mul(hn::Mul(values, load(&kPairSigns[k % kRun])), following));
  };
  for (; k + kLanes < crossed; k += kLanes) add(load(row + k), load(row + k + 1));
  for (; k < depth; k += kLanes) {
    add(load_first(row + k, std::min(depth - k, kLanes)),
        load_first(row + k + 1, std::max<std::int64_t>(crossed - k - 1, 0)));
  }
  return measures;
}

/// A row in each of the first `count` lanes, so that they share their roots and divisions.
HWY_INLINE Measures measure_rows(const float* start, const std::int64_t* rows, std::int64_t count, std::int64_t depth) {
  std::array<float, kLanes> excesses = {};
  std::array<float, kLanes> pair_squares = {};
  std::array<float, kLanes> squares = {};
  for (std::int64_t row = 0; row < count; ++row) {
    const Measures measures = measure_row(start + rows[row], depth);
    excesses[row] = hn::ReduceSum(kFloats, measures.excess);
    pair_squares[row] = hn::ReduceSum(kFloats, measures.pair_squares);
    squares[row] = hn::ReduceSum(kFloats, measures.squares);
  }
  return {load(excesses.data()), load(pair_squares.data()), load(squares.data())};
}

void scale_rows(const LeftMatrix& a, std::int64_t rows, std::int64_t depth, float size, float* to,
                std::int64_t to_stride, float* factors, float* excesses) {
  for (std::int64_t first = 0; first < rows; first += kLanes) {
    const std::int64_t count = std::min(rows - first, kLanes);
    const Measures measures = measure_rows(a.start, a.rows + first, count, depth);
    const Floats factor = hn::Div(measures.size(), splat(size));
    const Floats scale = hn::Div(splat(1), factor);
    store_first(factor, factors + first, count);
    store_first(hn::Mul(hn::Mul(measures.excess, scale), scale), excesses + first, count);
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
