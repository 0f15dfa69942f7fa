#include "cpu/product/panels.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace recurra::cpu {
namespace {

/// A side of a square that every processor can turn round in its vector registers.
template <class T>
struct Side;

template <>
struct Side<float> {
  using Line = float __attribute__((vector_size(16)));
  static const float* start(const WeightColumn& column) { return column.start; }
  static float at(const WeightColumn& column, std::int64_t k) { return column.at(k); }
};

template <>
struct Side<std::int8_t> {
  using Line = std::int8_t __attribute__((vector_size(8)));
  static const std::int8_t* start(const WeightColumn& column) { return column.multiples; }
  static std::int8_t at(const WeightColumn& column, std::int64_t k) { return column.multiples[column.depths[k]]; }
};

template <class T>
constexpr std::int64_t kSide = sizeof(typename Side<T>::Line) / sizeof(T);

/// Takes elements from `a` and `b` in turn, from position kFirst of each.
template <std::size_t kFirst, class Line, std::size_t... kLane>
Line interleave(Line a, Line b, std::index_sequence<kLane...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (kFirst + kLane / 2 + kLane % 2 * sizeof...(kLane))...);
}

template <class T>
void transpose_square(const std::array<const T*, kSide<T>>& starts, std::int64_t k, std::int64_t width, T* to) {
  using Line = typename Side<T>::Line;
  constexpr std::size_t kCount = kSide<T>;
  Line lines[kCount];
  for (std::size_t line = 0; line < kCount; ++line) std::memcpy(&lines[line], starts[line] + k, sizeof(Line));
  for (std::size_t mixed = 1; mixed < kCount; mixed *= 2) {
    Line before[kCount];
    std::ranges::copy(lines, before);
    for (std::size_t line = 0; line < kCount / 2; ++line) {
      const Line a = before[line];
      const Line b = before[line + kCount / 2];
      lines[2 * line] = interleave<0>(a, b, std::make_index_sequence<kCount>());
      lines[2 * line + 1] = interleave<kCount / 2>(a, b, std::make_index_sequence<kCount>());
    }
  }
  for (std::size_t line = 0; line < kCount; ++line) std::memcpy(to + (k + line) * width, &lines[line], sizeof(Line));
}

/// Copies a side's worth of columns from `k` on, if they or their elements are adjacent. Gives the k that it reached.
template <class T>
std::int64_t gather_in_vectors(std::span<const WeightColumn> columns, std::int64_t k, std::int64_t end,
                               std::int64_t width, T* to) {
  std::array<const T*, kSide<T>> starts;
  bool are_dense = true;
  bool are_neighbours = true;
  for (std::int64_t index = 0; index < kSide<T>; ++index) {
    if (index >= std::ssize(columns) || Side<T>::start(columns[index]) == nullptr) return k;
    starts[index] = Side<T>::start(columns[index]);
    are_dense = are_dense && columns[index].is_dense;
    are_neighbours = are_neighbours && columns[index].depths == columns[0].depths && starts[index] == starts[0] + index;
  }
  for (; are_dense && k + kSide<T> <= end; k += kSide<T>) transpose_square(starts, k, width, to);
  for (; are_neighbours && k < end; ++k) std::copy_n(starts[0] + columns[0].depths[k], kSide<T>, to + k * width);
  return k;
}

/// A few values of k at a time keep both sides in the cache, whichever way they lie.
template <class T>
void gather(std::span<const WeightColumn> columns, std::int64_t depth, std::int64_t width, T* panel) {
  constexpr std::int64_t kStretch = 128;
  columns = columns.first(std::min(std::ssize(columns), width));
  for (std::int64_t first = 0; first < depth; first += kStretch) {
    const std::int64_t end = std::min(first + kStretch, depth);
    for (std::int64_t group = 0; group < width; group += kSide<T>) {
      const std::span rest = columns.subspan(std::min(group, std::ssize(columns)));
      const std::int64_t reached = gather_in_vectors(rest, first, end, width, panel + group);
      for (std::int64_t index = group; reached < end && index < std::min(group + kSide<T>, width); ++index) {
        const WeightColumn column = index < std::ssize(columns) ? columns[index] : WeightColumn();
        for (std::int64_t k = reached; k < end; ++k) {
          panel[k * width + index] = column.is_zero() ? T() : Side<T>::at(column, k);
        }
      }
    }
  }
}

}  // namespace

void gather_panel(std::span<const WeightColumn> columns, std::int64_t depth, std::int64_t width, float* panel) {
  gather(columns, depth, width, panel);
}

void gather_panel(std::span<const WeightColumn> columns, std::int64_t depth, std::int64_t width, std::int8_t* panel) {
  gather(columns, depth, width, panel);
}

}  // namespace recurra::cpu
