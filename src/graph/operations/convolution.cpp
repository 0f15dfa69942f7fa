#include "graph/operations/convolution.hpp"

#include <algorithm>

#include "graph/layout.hpp"
#include "graph/operations/arrangement.hpp"
#include "graph/operations/elementwise.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra {
namespace {

std::int64_t floor_div(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

void check_operands(const Value& x, const Value& weights, std::span<const Window> windows, std::int64_t groups,
                    bool transposed) {
  bool valid =
      x.rank() == std::ssize(windows) + 2 && weights.rank() == x.rank() && groups > 0 &&
      weights.shape()[0] % groups == 0 && x.shape().back() % groups == 0 &&
      (transposed ? weights.shape()[0] == x.shape().back() : weights.shape().back() == x.shape().back() / groups);
  for (std::size_t axis = 0; valid && axis < windows.size(); ++axis) {
    windows[axis].check();
    valid = windows[axis].size == weights.shape()[axis + 1];
  }
  if (!valid) {
    fail("weights of shape {} in {} group(s) do not suit the kernel's size or an input of shape {} (channels last)",
         to_string(weights.shape()), groups, to_string(x.shape()));
  }
}

/// Drops from `window` and `weights` the taps at either end that only ever see padding.
void drop_idle_taps(Window& window, Value& weights, int axis, std::int64_t length) {
  const std::int64_t travel = (window.positions(length) - 1) * window.stride;
  const std::int64_t first = std::max<std::int64_t>(0, -floor_div(travel - window.before, window.dilation));
  const std::int64_t last = std::min(window.size - 1, floor_div(window.before + length - 1, window.dilation));
  if (first > last) return;
  weights = slice(std::move(weights), axis, first, last - first + 1);
  window.before -= first * window.dilation;
  window.after -= (window.size - 1 - last) * window.dilation;
  window.size = last - first + 1;
}

/// The result is [batch, positions..., groups, columns...], from weights [groups, taps..., channels, columns...].
Value grouped_product(Builder& builder, Value x, Value weights, std::vector<Window> windows) {
  const int spatial = static_cast<int>(windows.size());
  for (int axis = 0; axis < spatial; ++axis) drop_idle_taps(windows[axis], weights, axis + 1, x.shape()[axis + 1]);

  // A plain matrix product takes any layout. Windows and groups are quick only over adjacent channels.
  const std::int64_t groups = weights.shape()[0];
  const bool is_plain = groups == 1 && weights.view.axes(1, spatial).count() == 1;
  if (!is_plain && x.shape().back() > 1 && x.view.strides.back() != 1)
    x = builder.with_layout(x, row_major_order(x.rank()));

  const Value patches = split_axis(sliding_windows(builder, x, windows, {}), -1, {groups, x.shape().back() / groups});
  if (groups == 1) {
    return unsqueeze(builder.contract(select(patches, -2, 0), select(weights, 0, 0), 0, spatial + 1), spatial + 1);
  }
  return move_axis(builder.contract(move_axis(patches, -2, 0), weights, 1, spatial + 1), 0, spatial + 1);
}

/// `product` is [..., groups, phases..., outputs of a group].
Value add_bias(Builder& builder, const Value& product, const Value& bias, int group_axis) {
  if (!bias) return product;
  Dims shape(product.rank(), 1);
  shape[group_axis] = product.shape()[group_axis];
  shape.back() = product.shape().back();
  if (bias.count() != element_count(shape)) {
    fail("expected a bias of {} elements, got shape {}", element_count(shape), to_string(bias.shape()));
  }
  return add(builder, product, builder.reshape(bias, shape));
}

Value pad_end(Builder& builder, const Value& value, int axis, std::int64_t size) {
  Dims after(value.rank());
  after[axis] = size - value.shape()[axis];
  return pad(builder, value, Dims(value.rank()), after, PadMode::Constant);
}

/// Puts stride - 1 zeros between the elements along `axis`.
Value spread(Builder& builder, const Value& x, int axis, std::int64_t stride) {
  Dims shape = x.shape();
  if (shape[axis] == 0) return x;
  const Value padded = pad_end(builder, unsqueeze(x, axis + 1), axis + 1, stride);
  shape[axis] *= stride;
  return slice(builder.reshape(padded, shape), axis, 0, shape[axis] - stride + 1);
}

/// One axis of a transposed convolution, whose output q * stride + phase is a plain convolution at q.
struct PhasedAxis {
  std::int64_t stride = 1;
  std::int64_t dilation = 1;  ///< Above 1 only if the stride is not.
  std::int64_t first = 0;     ///< The range of q.
  std::int64_t last = 0;
};

/// Gives [batch, q..., groups, phases..., outputs], from a kernel [groups, taps..., channels, phases..., outputs] that
/// has phases for the axes of `plain` so far.
///
/// Unless the stride divides the taps, the first phases have one tap more than the rest. Each kind gets a product of
/// its own, because a zero tap would carry an infinity or NaN to outputs that it does not reach.
Value phased_product(Builder& builder, const Value& x, const Value& kernel, std::span<const PhasedAxis> axes,
                     const std::vector<Window>& plain) {
  if (plain.size() == axes.size()) return grouped_product(builder, x, kernel, plain);
  const auto [stride, dilation, first, last] = axes[plain.size()];
  const int axis = static_cast<int>(plain.size()) + 1;
  const std::int64_t size = kernel.shape()[axis];
  std::vector<Value> parts;
  for (std::int64_t phase = 0; phase < std::min(size, stride);) {
    const std::int64_t taps = ceil_div(size - phase, stride);
    const std::int64_t phases = std::min(size - (taps - 1) * stride, stride) - phase;
    const Value split = move_axis(slice(windows(kernel, axis, taps, 1, stride), axis, phase, phases), -1, axis);
    std::vector<Window> more = plain;
    Window& sliding = more.emplace_back(Window{taps, 1, dilation});
    sliding.before = sliding.span() - 1 - first;
    sliding.after = last - (x.shape()[axis] - 1);
    parts.push_back(phased_product(builder, x, reverse(move_axis(split, axis + 1, -2), axis), axes, more));
    phase += phases;
  }
  const int phase_axis = static_cast<int>(axes.size()) + 1 + axis;
  return pad_end(builder, parts.size() == 1 ? parts[0] : builder.concat(parts, phase_axis), phase_axis, stride);
}

}  // namespace

Value convolution(Builder& builder, const Value& x, const Value& weights, const Value& bias,
                  std::span<const Window> windows, std::int64_t groups) {
  check_operands(x, weights, windows, groups, false);
  const std::int64_t outputs = weights.shape()[0];
  const Value columns_last = move_axis(split_axis(weights, 0, {groups, outputs / groups}), 1, -1);
  const Value product = grouped_product(builder, x, columns_last, {windows.begin(), windows.end()});
  Dims shape = product.view.axes(0, x.rank()).shape;
  shape.back() = outputs;
  return builder.reshape(add_bias(builder, product, bias, x.rank() - 1), shape);
}

Value transposed_convolution(Builder& builder, const Value& x, const Value& weights, const Value& bias,
                             std::span<const Window> windows, std::int64_t groups) {
  check_operands(x, weights, windows, groups, true);
  const int spatial = static_cast<int>(windows.size());
  Value source = x;
  std::vector<PhasedAxis> axes;
  Dims starts;
  Dims lengths;
  for (int axis = 0; axis < spatial; ++axis) {
    const Window& window = windows[axis];
    const std::int64_t size = x.shape()[axis + 1];
    const std::int64_t reach = size == 0 ? 0 : element_count(Dims{size - 1, window.stride, 2}) / 2 + window.span();
    const std::int64_t length = reach - window.before - window.after;
    if (length < 1) fail("padding of {} and {} leaves nothing of an axis of {}", window.before, window.after, reach);
    // Dilated taps fall unevenly among the phases, so the stride goes into the input instead. So it does on late axes,
    // as each axis with phases may double the number of products.
    constexpr int kMostPhasedAxes = 3;
    const std::int64_t dilation = window.size == 1 ? 1 : window.dilation;
    const std::int64_t stride = dilation == 1 && axis < kMostPhasedAxes ? window.stride : 1;
    if (stride != window.stride) source = spread(builder, source, axis + 1, window.stride);
    axes.push_back({stride, dilation, floor_div(window.before, stride), floor_div(window.before + length - 1, stride)});
    starts.push_back(window.before - axes.back().first * stride);
    lengths.push_back(length);
  }

  const Value kernel = move_axis(split_axis(weights, 0, {groups, weights.shape()[0] / groups}), 1, -2);
  Value result = add_bias(builder, phased_product(builder, source, kernel, axes, {}), bias, spatial + 1);
  Dims shape = {x.shape()[0]};
  for (int axis = 0; axis < spatial; ++axis) {
    result = move_axis(std::move(result), spatial + 2 + axis, 2 * axis + 2);
    shape.push_back(result.shape()[2 * axis + 1] * axes[axis].stride);
  }
  shape.push_back(groups * weights.shape().back());
  result = builder.reshape(result, shape);
  for (int axis = 0; axis < spatial; ++axis) result = slice(std::move(result), axis + 1, starts[axis], lengths[axis]);
  return result;
}

}  // namespace recurra
