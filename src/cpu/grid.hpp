#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/graph.hpp"

namespace recurra::cpu {

/// Some axes of several values of one shape, counted through in row-major order. Strides and offsets are in bytes.
class Grid {
 public:
  Grid() = default;
  /// Axes [first_axis, first_axis + rank).
  Grid(std::span<const Value> values, int first_axis, int rank);

  std::int64_t count() const { return count_; }
  /// Positions come in runs of this length, along which every value steps evenly.
  std::int64_t run_length() const { return run_length_; }
  /// How many of the last axes make up a run.
  int run_rank() const { return run_rank_; }
  std::int64_t run_stride(std::size_t value) const { return axes_.empty() ? 0 : axes_[1 + value]; }
  /// The positions from `position` to the end of its run.
  std::int64_t rest_of_run(std::int64_t position) const {
    return run_length_ - (position < run_length_ ? position : position % run_length_);
  }

  /// Moves each value's pointer or offset from position zero to `position`.
  template <class Pointer>
  void advance(std::int64_t position, Pointer* pointers) const {
    for (const std::int64_t* axis = axes_.data(); position > 0; axis += 1 + values_) {
      const std::int64_t outer = position < axis[0] ? 0 : position / axis[0];
      const std::int64_t coordinate = position - outer * axis[0];
      for (std::size_t value = 0; value < values_; ++value) pointers[value] += coordinate * axis[1 + value];
      position = outer;
    }
  }

  /// Of a grid of one F32 value: the offsets, in elements, of `count` positions from `first`.
  void list_offsets(std::int64_t first, std::int64_t count, std::int64_t* offsets) const;
  Dims all_offsets() const;

 private:
  Dims axes_;  ///< From the innermost: a size, then each value's stride.
  std::size_t values_ = 0;
  std::int64_t count_ = 1;
  std::int64_t run_length_ = 1;
  int run_rank_ = 0;
};

/// The same values with only these axes, in this order. An axis of -1 is new, and has size 1.
std::vector<Value> with_axes(std::span<const Value> values, const Dims& axes);
/// `count` axes from `first`.
Dims axis_range(std::int64_t first, std::int64_t count);
/// The first `count` multiples of `stride`, from zero.
Dims multiples(std::int64_t count, std::int64_t stride);
/// Puts axes in the order in which they lie in a view's memory, the outermost and the broadcast ones first.
void sort_by_stride(std::span<std::int64_t> axes, const View& view);

template <class List>
List joined(List first, const List& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace recurra::cpu
