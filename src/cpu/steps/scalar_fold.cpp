#include "cpu/steps/scalar_fold.hpp"

#include "cpu/expression/scalar_arithmetic.hpp"
#include "cpu/step.hpp"

namespace recurra::cpu {
namespace {

template <class T>
T identity(Reduction reduction) {
  using Limits = std::numeric_limits<T>;
  if (reduction == Reduction::Sum) return 0;
  if (reduction == Reduction::Product) return 1;
  const bool lowest = reduction == Reduction::Max || reduction == Reduction::ArgMax;
  if (Limits::has_infinity) return lowest ? -Limits::infinity() : Limits::infinity();
  return lowest ? Limits::min() : Limits::max();
}

template <ScalarOp kOp, class T>
void fold_values(const ScalarFold& fold) {
  for (std::int64_t row = 0; row < fold.rows; ++row) {
    const T* values = reinterpret_cast<const T*>(fold.tile) + row * fold.width;
    T total = reinterpret_cast<T*>(fold.totals)[row];
    for (std::int64_t column = 0; column < fold.columns; ++column) total = combine<kOp>(total, values[column]);
    reinterpret_cast<T*>(fold.totals)[row] = total;
  }
}

/// The first NaN wins, as it does for Max and Min.
template <bool kLargest, class T>
void fold_positions(const ScalarFold& fold) {
  for (std::int64_t row = 0; row < fold.rows; ++row) {
    const T* values = reinterpret_cast<const T*>(fold.tile) + row * fold.width;
    T best = reinterpret_cast<T*>(fold.totals)[row];
    for (std::int64_t column = 0; column < fold.columns && !std::isnan(best); ++column) {
      if (kLargest ? values[column] <= best : values[column] >= best) continue;
      best = values[column];
      fold.positions[row] = fold.first_position + column;
    }
    reinterpret_cast<T*>(fold.totals)[row] = best;
  }
}

}  // namespace

void fill_identity(Reduction reduction, Element element, std::byte* totals, std::int64_t count) {
  with_type(element, [&]<class T>(T) { std::fill_n(reinterpret_cast<T*>(totals), count, identity<T>(reduction)); });
}

ScalarFoldRoutine find_scalar_fold(Reduction reduction, Element element) {
  return with_type(element, [&]<class T>(T) -> ScalarFoldRoutine {
    if constexpr (std::is_integral_v<T>) {
      if (reduction == Reduction::Sum) return fold_values<ScalarOp::Add, T>;
      if (reduction == Reduction::Product) return fold_values<ScalarOp::Mul, T>;
      if (reduction == Reduction::Max) return fold_values<ScalarOp::Max, T>;
      if (reduction == Reduction::Min) return fold_values<ScalarOp::Min, T>;
    }
    return reduction == Reduction::ArgMax ? fold_positions<true, T> : fold_positions<false, T>;
  });
}

}  // namespace recurra::cpu
