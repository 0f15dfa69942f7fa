#include "import/onnx/operators/convolution.hpp"

#include <algorithm>

#include "graph/operations/convolution.hpp"
#include "import/onnx/operators/lowering.hpp"
#include "import/onnx/operators/windows.hpp"

namespace recurra::onnx {
namespace {

Dims kernel_sizes(const Call& call, const Value& x, const Value& weights) {
  if (weights.rank() != x.rank()) fail("expected {} axes for the weights, got {}", x.rank(), weights.rank());
  Dims sizes = spatial_sizes(weights);
  if (call.integers("kernel_shape", sizes) != sizes) {
    fail("kernel_shape is {}, but the weights have {}", to_string(call.integers("kernel_shape")), to_string(sizes));
  }
  return sizes;
}

Value lower_conv(Call& call) { return convolve(call, call.input(0), call.input(1), call.optional_input(2)); }

Value lower_conv_transpose(Call& call) {
  const Value& x = call.input(0);
  const Dims lengths = spatial_sizes(x);
  std::vector<Window> windows = read_windows(call, kernel_sizes(call, x, call.input(1)));
  const Dims extra = call.integers("output_padding", std::ssize(lengths), 0);
  Dims wanted = call.integers("output_shape");
  if (std::ssize(wanted) == x.rank()) wanted.erase(wanted.begin(), wanted.begin() + 2);
  if (!wanted.empty() && wanted.size() != lengths.size())
    fail("expected {} sizes in output_shape, got {}", lengths.size(), to_string(wanted));
  for (std::size_t k = 0; k < windows.size(); ++k) {
    Window& window = windows[k];
    if (!wanted.empty() || pads_to_same(call)) {
      const std::int64_t full = spread_length(lengths[k], window) + bounded(extra[k], "output_padding");
      const std::int64_t excess =
          full - (wanted.empty() ? lengths[k] * window.stride : bounded(wanted[k], "output_shape"));
      window.before = (std::max<std::int64_t>(excess, 0) + (call.word("auto_pad") == "SAME_UPPER" ? 0 : 1)) / 2;
      window.after = excess - window.before;
    }
    window.after -= bounded(extra[k], "output_padding");
  }
  return channels_first(transposed_convolution(call.builder, channels_last(x), channels_last(call.input(1)),
                                               call.optional_input(2), windows, call.positive("group", 1)));
}

// Adding up overlapping blocks is a transposed convolution whose weights put each channel at its own tap.
Value lower_col2im(Call& call) {
  Builder& builder = call.builder;
  const Value& columns = call.input_of_rank(0, 3);
  const Dims image = call.read_integers(1);
  const Dims block = call.read_integers(2);
  if (image.size() != block.size()) fail("image {} and block {} differ in rank", to_string(image), to_string(block));
  std::vector<Window> windows = read_windows(call, block);
  const std::int64_t taps = element_count(block);
  Dims result_shape = {columns.shape()[0], columns.shape()[1] / taps};
  Dims grid_shape = {element_count(result_shape), taps};
  Dims weights_shape = {taps, 1};
  for (std::size_t k = 0; k < windows.size(); ++k) {
    grid_shape.push_back(windows[k].positions(bounded(image[k], "image_shape")));
    windows[k].after = spread_length(grid_shape.back(), windows[k]) - windows[k].before - image[k];
    result_shape.push_back(image[k]);
    weights_shape.push_back(block[k]);
  }
  const Value numbers = iota(builder, taps);
  const Value weights =
      builder.reshape(builder.cast(equal(builder, numbers, unsqueeze(numbers, 1)), columns.type), weights_shape);
  const Value grid = builder.reshape(columns, grid_shape);
  return builder.reshape(transposed_convolution(builder, channels_last(grid), channels_last(weights), {}, windows),
                         result_shape);
}

Items lower_causal_conv_with_state(Call& call) {
  Builder& builder = call.builder;
  const Value& x = call.input_of_rank(0, 3);
  const Value& weights = call.input_of_rank(1, 3);
  const Window window{.size = weights.shape()[2], .dilation = call.positive("dilation", 1)};
  window.check();
  const Dims state_shape = {x.shape()[0], x.shape()[1], window.span() - 1};
  const Value past = call.item(3).empty() ? filled(builder, x.type, state_shape, 0) : call.input(3);
  expect_shape(past, state_shape, "past_state");
  if (x.count() == 0) return {x, past};
  const Value samples = builder.concat(std::array{past, x}, 2);
  const Value sums = channels_first(convolution(builder, channels_last(samples), channels_last(weights),
                                                call.optional_input(2), std::span(&window, 1), x.shape()[1]));
  return {call.word("activation", "none") == "none" ? sums : swish(builder, sums),
          slice(samples, 2, x.shape()[2], state_shape[2])};
}

constexpr Operator kOperators[] = {
    {"CausalConvWithState", {2, 4, 2}, "activation=none|silu|swish dilation", lower_causal_conv_with_state},
    {"Col2Im", {3}, "dilations pads strides", lower_col2im},
    {"Conv", {2, 3}, kConvolutionAttributes, lower_conv},
    {"ConvTranspose",
     {2, 3},
     "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations group kernel_shape output_padding output_shape pads "
     "strides",
     lower_conv_transpose},
};

}  // namespace

Value convolve(const Call& call, const Value& x, const Value& weights, const Value& bias) {
  const std::vector<Window> windows = windows_over(call, x, kernel_sizes(call, x, weights));
  return channels_first(
      convolution(call.builder, channels_last(x), channels_last(weights), bias, windows, call.positive("group", 1)));
}

Operators convolution_operators() { return kOperators; }

}  // namespace recurra::onnx
