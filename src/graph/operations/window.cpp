#include "graph/operations/window.hpp"

#include <algorithm>

#include "graph/layout.hpp"
#include "graph/operations/cropping.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra {
namespace {

/// Window::positions for each spatial axis of x [batch, spatial..., channels].
Dims window_positions(const Value& x, std::span<const Window> windows, bool ceil_mode) {
  if (x.rank() != std::ssize(windows) + 2) {
    fail("expected a batch axis, a channel axis and {} spatial ones, got shape {}", windows.size(),
         to_string(x.shape()));
  }
  Dims positions;
  for (const Window& window : windows)
    positions.push_back(window.positions(x.shape()[positions.size() + 1], ceil_mode));
  return positions;
}

}  // namespace

void Window::check() const {
  constexpr std::int64_t kLargest = std::int64_t{1} << 30;
  if (std::min({size, stride, dilation}) < 1 || std::max({size, stride, dilation, before, after}) > kLargest ||
      std::min(before, after) < -kLargest) {
    fail("expected a window's size, stride and dilation from 1 to {}, and padding within that, got {}, {}, {} and {}",
         kLargest, size, stride, dilation, to_string(Dims{before, after}));
  }
}

std::int64_t Window::positions(std::int64_t length, bool ceil_mode) const {
  check();
  const std::int64_t room = length + before + after - span() + (ceil_mode ? stride - 1 : 0);
  if (room < 0)
    fail("a window that spans {} does not fit an axis of {} padded by {} and {}", span(), length, before, after);
  const std::int64_t last = room / stride;
  return ceil_mode && last > 0 && last * stride >= length + before ? last : last + 1;
}

void Window::pad_same(std::int64_t length, bool odd_before) {
  check();
  const std::int64_t total = std::max<std::int64_t>(0, (ceil_div(length, stride) - 1) * stride + span() - length);
  before = (total + (odd_before ? 1 : 0)) / 2;
  after = total - before;
}

Value sliding_windows(Builder& builder, const Value& x, std::span<const Window> windows, const Value& fill,
                      bool ceil_mode) {
  const Dims positions = window_positions(x, windows, ceil_mode);
  const int spatial = static_cast<int>(windows.size());
  Dims before(x.rank());
  Dims after(x.rank());
  for (int axis = 0; axis < spatial; ++axis) {
    const Window& window = windows[axis];
    before[axis + 1] = window.before;
    after[axis + 1] = (positions[axis] - 1) * window.stride + window.span() - x.shape()[axis + 1] - window.before;
  }
  const Padding padding = crop_first(x, before, after);
  Value result = padding.kept;
  if (padding.before != Dims(x.rank()) || padding.after != Dims(x.rank())) {
    result = builder.pad(result, padding.before, padding.after, fill, row_major_order(x.rank()));
  }
  for (int axis = 0; axis < spatial; ++axis) {
    const Window& window = windows[axis];
    result = recurra::windows(std::move(result), axis + 1, window.size, window.stride, window.dilation);
  }
  return move_axis(std::move(result), spatial + 1, -1);
}

}  // namespace recurra
