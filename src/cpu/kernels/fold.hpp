#pragma once

#include <cstdint>

namespace recurra::cpu {

enum class FoldKind : std::uint8_t {
  Sum,
  Product,
  Max,
  Min,
  Dot,     // The sum of a * b.
  Scaled,  // The same, where all columns share one element of b.
};

/// Element (row, tap, column) is at start + row * row_stride + taps[tap] + column.
struct FoldSource {
  const float* start = nullptr;
  std::int64_t row_stride = 0;
  const std::int64_t* taps = nullptr;
};

struct Fold {
  FoldSource a;
  FoldSource b;
  std::int64_t rows = 0;
  std::int64_t taps = 0;
  std::int64_t columns = 0;
  float* out = nullptr;
  std::int64_t out_stride = 0;
  bool continues = false;  ///< Whether `out` already holds totals.
};
using FoldRoutine = void (*)(const Fold& fold);

/// With `keep_columns` it folds the taps into out[row * out_stride + column], and needs room for a vector after the
/// last row. Without, it folds taps and columns into out[row].
FoldRoutine find_fold(FoldKind kind, bool keep_columns);

}  // namespace recurra::cpu
