#include "cpu/kernels/fold.hpp"

#include <algorithm>
#include <limits>

#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/fold.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace recurra::cpu::HWY_NAMESPACE {
namespace {

template <FoldKind kKind>
struct Folder {
  static constexpr bool kPaired = kKind == FoldKind::Dot || kKind == FoldKind::Scaled;

  static HWY_INLINE Floats identity() {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    if (kKind == FoldKind::Max) return splat(-kInfinity);
    if (kKind == FoldKind::Min) return splat(kInfinity);
    return splat(kKind == FoldKind::Product ? 1 : 0);
  }

  static HWY_INLINE Floats combine(Floats a, Floats b) {
    if (kKind == FoldKind::Max) return vector_max(b, a);
    if (kKind == FoldKind::Min) return vector_min(b, a);
    return kKind == FoldKind::Product ? hn::Mul(a, b) : hn::Add(a, b);
  }

  /// Takes in the vector at `column`, or with kPartial its first `count` lanes.
  template <bool kPartial>
  static HWY_INLINE Floats take(Floats total, const float* a, const float* b, std::int64_t column, std::int64_t count) {
    const Floats value = kPartial ? hn::LoadNOr(identity(), kFloats, a + column, count) : load(a + column);
    if (kKind == FoldKind::Dot)
      return hn::MulAdd(value, kPartial ? load_first(b + column, count) : load(b + column), total);
    if (kKind == FoldKind::Scaled) {
      return hn::MulAdd(value, kPartial ? hn::IfThenElseZero(hn::FirstN(kFloats, count), splat(*b)) : splat(*b), total);
    }
    return combine(total, value);
  }

  static HWY_INLINE float across_lanes(Floats total) {
    if (kKind == FoldKind::Max || kKind == FoldKind::Min) {
      if (!hn::AllFalse(kFloats, hn::IsNaN(total))) return std::numeric_limits<float>::quiet_NaN();
      return kKind == FoldKind::Max ? hn::ReduceMax(kFloats, total) : hn::ReduceMin(kFloats, total);
    }
    if (kKind != FoldKind::Product) return hn::ReduceSum(kFloats, total);
    float lanes[kLanes];
    store(total, lanes);
    for (int lane = 1; lane < kLanes; ++lane) lanes[0] *= lanes[lane];
    return lanes[0];
  }

  static HWY_INLINE const float* at(const FoldSource& source, std::int64_t row, std::int64_t tap) {
    return source.start + row * source.row_stride + source.taps[tap];
  }

  /// kRows by kVectors running totals hide the latency of the arithmetic.
  template <int kRows, int kVectors, bool kPartial>
  static HWY_INLINE void fold_taps(const Fold& fold, std::int64_t row, std::int64_t column) {
    Floats totals[kRows * kVectors];
    RECURRA_UNROLLED for (Floats& total : totals) total = identity();
    for (std::int64_t tap = 0; tap < fold.taps; ++tap) {
      RECURRA_UNROLLED for (int index = 0; index < kRows * kVectors; ++index) {
        const float* b = kPaired ? at(fold.b, row + index / kVectors, tap) : nullptr;
        totals[index] = take<kPartial>(totals[index], at(fold.a, row + index / kVectors, tap), b,
                                       column + index % kVectors * kLanes, fold.columns - column);
      }
    }
    RECURRA_UNROLLED for (int index = 0; index < kRows * kVectors; ++index) {
      float* out = fold.out + (row + index / kVectors) * fold.out_stride + column + index % kVectors * kLanes;
      const Floats total = fold.continues ? combine(load(out), totals[index]) : totals[index];
      // Spare lanes must leave the next row as it is.
      store(kPartial ? hn::IfThenElse(hn::FirstN(kFloats, fold.columns - column), total, load(out)) : total, out);
    }
  }

  template <int kRows>
  static HWY_INLINE void fold_strip(const Fold& fold, std::int64_t row) {
    std::int64_t column = 0;
    for (; column + 4 * kLanes <= fold.columns; column += 4 * kLanes) fold_taps<kRows, 4, false>(fold, row, column);
    for (; column + 2 * kLanes <= fold.columns; column += 2 * kLanes) fold_taps<kRows, 2, false>(fold, row, column);
    for (; column < fold.columns; column += kLanes) fold_taps<kRows, 1, true>(fold, row, column);
  }

  static void keeping_columns(const Fold& given) {
    const Fold fold = given;  // Stores cannot change a local copy, so it stays in registers.
    std::int64_t row = 0;
    for (; row + 2 <= fold.rows; row += 2) fold_strip<2>(fold, row);
    if (row < fold.rows) fold_strip<1>(fold, row);
  }

  static void folding_columns(const Fold& given) {
    const Fold fold = given;
    for (std::int64_t row = 0; row < fold.rows; ++row) {
      Floats totals[4] = {identity(), identity(), identity(), identity()};
      for (std::int64_t tap = 0; tap < fold.taps; ++tap) {
        const float* a = at(fold.a, row, tap);
        const float* b = kPaired ? at(fold.b, row, tap) : nullptr;
        std::int64_t column = 0;
        while (column + 4 * kLanes <= fold.columns) {
          RECURRA_UNROLLED for (Floats& total : totals) {
            total = take<false>(total, a, b, column, kLanes);
            column += kLanes;
          }
        }
        for (; column + kLanes <= fold.columns; column += kLanes)
          totals[0] = take<false>(totals[0], a, b, column, kLanes);
        if (column < fold.columns) totals[1] = take<true>(totals[1], a, b, column, fold.columns - column);
      }
      const float total = across_lanes(combine(combine(totals[0], totals[1]), combine(totals[2], totals[3])));
      fold.out[row] = fold.continues ? hn::GetLane(combine(splat(fold.out[row]), splat(total))) : total;
    }
  }

  static FoldRoutine routine(bool keep_columns) { return keep_columns ? keeping_columns : folding_columns; }
};

FoldRoutine choose_fold(FoldKind kind, bool keep_columns) {
  using enum FoldKind;
  if (kind == Sum) return Folder<Sum>::routine(keep_columns);
  if (kind == Product) return Folder<Product>::routine(keep_columns);
  if (kind == Max) return Folder<Max>::routine(keep_columns);
  if (kind == Min) return Folder<Min>::routine(keep_columns);
  return kind == Dot ? Folder<Dot>::routine(keep_columns) : Folder<Scaled>::routine(keep_columns);
}

}  // namespace
}  // namespace recurra::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace recurra::cpu {

HWY_EXPORT(choose_fold);
FoldRoutine find_fold(FoldKind kind, bool keep_columns) {
  return HWY_DYNAMIC_DISPATCH(choose_fold)(kind, keep_columns);
}

}  // namespace recurra::cpu
#endif
