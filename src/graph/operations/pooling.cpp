#include "graph/operations/pooling.hpp"

#include <algorithm>
#include <cmath>

#include "graph/operations/arrangement.hpp"
#include "graph/operations/elementwise.hpp"
#include "graph/operations/reductions.hpp"
#include "graph/operations/tables.hpp"

namespace recurra {
namespace {

Dims tap_axes(std::span<const Window> windows) {
  Dims axes = all_axes(static_cast<int>(windows.size()));
  for (std::int64_t& axis : axes) axis += std::ssize(windows) + 1;
  return axes;
}

Value reduce_largest(Builder& builder, Reduction reduction, const Value& x, std::span<const Window> windows,
                     bool ceil_mode) {
  const Value lowest = builder.scalar(x.type, -HUGE_VAL);
  return builder.reduce(reduction, sliding_windows(builder, x, windows, lowest, ceil_mode), tap_axes(windows));
}

/// For each position of the window, how many of its taps lie in [low, high).
Dims taps_within(const Window& window, std::int64_t positions, std::int64_t low, std::int64_t high) {
  Dims counts(table_size({positions}));
  for (std::int64_t position = 0; position < positions; ++position) {
    const auto taps_below = [&](std::int64_t bound) {
      const std::int64_t distance = std::max<std::int64_t>(0, bound - (position * window.stride - window.before));
      return std::min(window.size, ceil_div(distance, window.dilation));
    };
    counts[position] = std::max<std::int64_t>(1, taps_below(high) - taps_below(low));
  }
  if (std::ranges::count(counts, counts[0]) == positions) counts.resize(1);
  return counts;
}

}  // namespace

Value max_pool(Builder& builder, const Value& x, std::span<const Window> windows, bool ceil_mode) {
  return reduce_largest(builder, Reduction::Max, x, windows, ceil_mode);
}

std::vector<Value> max_pool_coordinates(Builder& builder, const Value& x, std::span<const Window> windows,
                                        bool ceil_mode) {
  // In a wider type the padding is lower than any element, so it wins no tie.
  const Value wide = is_float(x.type) ? x : builder.cast(x, DataType::Int64);
  Value tap = reduce_largest(builder, Reduction::ArgMax, wide, windows, ceil_mode);
  std::vector<Value> coordinates(windows.size());
  for (auto axis = std::ssize(windows); axis-- > 0;) {
    const Window& window = windows[axis];
    const auto number = [](std::int64_t value) { return static_cast<double>(value); };
    const Value position = along_axis(builder, iota(builder, tap.shape()[axis + 1]), axis + 1, x.rank());
    const Value start = subtract(builder, multiply(builder, position, number(window.stride)), number(window.before));
    const Value along = binary(builder, ScalarOp::Remainder, tap, number(window.size));
    coordinates[axis] = maximum(builder, add(builder, start, multiply(builder, along, number(window.dilation))), 0);
    tap = divide(builder, tap, number(window.size));
  }
  return coordinates;
}

Value average_pool(Builder& builder, const Value& x, std::span<const Window> windows, bool ceil_mode,
                   bool count_padding) {
  const Value sum =
      builder.reduce(Reduction::Sum, sliding_windows(builder, x, windows, {}, ceil_mode), tap_axes(windows));
  Value divisor = builder.scalar(x.type, 1);
  for (int axis = 0; axis < std::ssize(windows); ++axis) {
    const Window& window = windows[axis];
    const Dims counts = taps_within(window, sum.shape()[axis + 1], count_padding ? -window.before : 0,
                                    x.shape()[axis + 1] + (count_padding ? window.after : 0));
    divisor = multiply(builder, divisor, along_axis(builder, builder.integers(counts, x.type), axis + 1, x.rank()));
  }
  return divide(builder, sum, divisor);
}

Value lp_pool(Builder& builder, const Value& x, std::span<const Window> windows, double p, bool ceil_mode) {
  return norm(builder, sliding_windows(builder, x, windows, {}, ceil_mode), tap_axes(windows), false, p);
}

}  // namespace recurra
