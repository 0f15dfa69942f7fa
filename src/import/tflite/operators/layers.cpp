#include <algorithm>
#include <array>
#include <cmath>

#include "graph/operations/convolution.hpp"
#include "graph/operations/elementwise.hpp"
#include "graph/operations/pooling.hpp"
#include "graph/operations/products.hpp"
#include "graph/operations/resize.hpp"
#include "graph/operations/tables.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"
#include "import/tflite/operation.hpp"
#include "import/tflite/operators/table.hpp"

namespace recurra::tflite {
namespace {

using Windows = std::array<Window, 2>;

constexpr std::int64_t kLongestResizedSide = std::int64_t{1} << 24;

// Files with half-precision weights may give them to a layer as they are.
Value weights_like(Operation& op, int input, const Value& x) {
  return op.has(input) && is_float(x.type) ? op.builder.cast(op.input(input), x.type) : op.optional(input);
}

void fully_connected(Operation& op) {
  const auto& options = op.options<file::FullyConnected>();
  Value x = op.input(0);
  const std::int64_t depth = op.input(1, 2).shape()[1];
  if (depth == 0 || x.count() % depth != 0)
    fail("input {} does not divide into rows of {}", to_string(x.shape()), depth);
  // The product takes rows along any axes, so flattening its result spares a copy of a strided input.
  if (x.rank() == 0 || (x.shape().back() != depth && !options.keep_rank()))
    x = op.builder.reshape(x, {x.count() / depth, depth});
  const Value y = linear(op.builder, x, weights_like(op, 1, x), weights_like(op, 2, x));
  op.give(options.keep_rank() ? y : op.builder.reshape(y, {x.count() / depth, y.shape().back()}), options.activation());
}

void batch_matmul(Operation& op) {
  const auto& options = op.options<file::BatchMatMul>();
  // Integers are multiplied in the wider type of the result.
  const auto operand = [&](int input, bool transposed) {
    const Value value = op.builder.cast(op.input(input), op.output_tensor().type());
    return transposed ? move_axis(value, -1, -2) : value;
  };
  op.give(matmul(op.builder, operand(0, options.transpose_a()), operand(1, options.transpose_b())));
}

// `image` is [batch, height, width, channels].
template <class Options>
Windows windows_of(const Options& options, const Dims& image, std::int64_t height, std::int64_t width) {
  Windows windows = {Window{height, options.stride_y()}, Window{width, options.stride_x()}};
  if constexpr (requires { options.dilation_x(); }) {
    windows[0].dilation = options.dilation_y();
    windows[1].dilation = options.dilation_x();
  }
  if (options.padding() != file::Padding::SAME && options.padding() != file::Padding::VALID) {
    fail("padding {} is not supported", static_cast<int>(options.padding()));
  }
  for (std::size_t k = 0; k < windows.size(); ++k) {
    windows[k].check();
    if (options.padding() == file::Padding::SAME) windows[k].pad_same(image[1 + k]);
  }
  return windows;
}

// `weights` is [outputs, height, width, channels of a group].
template <class Options>
void convolve(Operation& op, const Value& weights) {
  const auto& options = op.options<Options>();
  const Value x = op.input(0, 4);
  const Dims& filter = weights.shape();
  const std::int64_t groups = x.shape()[3] / std::max<std::int64_t>(filter[3], 1);
  const Windows windows = windows_of(options, x.shape(), filter[1], filter[2]);
  op.give(convolution(op.builder, x, op.builder.cast(weights, x.type), weights_like(op, 2, x), windows, groups),
          options.activation());
}

void transposed(Operation& op) {
  const auto& options = op.options<file::TransposeConv>();
  const Dims shape = op.builder.read_integers(op.builder.cast(op.builder.reshape(op.input(0), {4}), DataType::Int32));
  const Value weights = transpose(op.input(1, 4), {3, 1, 2, 0});
  const Value x = op.input(2, 4);
  // The padding in front is that of the forward convolution. Whatever is left over at the end is cropped or added.
  Windows windows = windows_of(options, shape, weights.shape()[1], weights.shape()[2]);
  for (std::size_t k = 0; k < windows.size(); ++k) {
    Window& window = windows[k];
    window.after = element_count(std::array{x.shape()[1 + k], window.stride}) - window.stride + window.span() -
                   window.before - shape[1 + k];
  }
  op.give(transposed_convolution(op.builder, x, op.builder.cast(weights, x.type), weights_like(op, 3, x), windows),
          options.activation());
}

template <Value (*kPool)(Builder&, const Value&, const Windows&)>
void pool(Operation& op) {
  const auto& options = op.options<file::Pool>();
  const Value x = op.input(0, 4);
  op.give(kPool(op.builder, x, windows_of(options, x.shape(), options.height(), options.width())),
          options.activation());
}

Value largest(Builder& builder, const Value& x, const Windows& windows) { return max_pool(builder, x, windows); }
Value average(Builder& builder, const Value& x, const Windows& windows) { return average_pool(builder, x, windows); }
Value root_mean_square(Builder& builder, const Value& x, const Windows& windows) {
  return builder.apply(ScalarOp::Sqrt, average(builder, square(builder, x), windows));
}

// Where each of `count` outputs starts, or with half-pixel centres where its middle is, on an axis of `length`.
// Single precision decides ties as LiteRT does.
template <class Options>
std::vector<double> source_places(const Options& options, std::int64_t length, std::int64_t count) {
  if (count < 1 || count > kLongestResizedSide)
    fail("a new size must be from 1 to {}, but is {}", kLongestResizedSide, count);
  const std::int64_t corner = options.align_corners() && count > 1 ? 1 : 0;
  const float scale = static_cast<float>(length - corner) / static_cast<float>(count - corner);
  std::vector<double> places(table_size({count}));
  for (std::int64_t k = 0; k < count; ++k)
    places[k] = (static_cast<float>(k) + (options.half_pixel_centers() ? 0.5F : 0.0F)) * scale;
  return places;
}

void resize_bilinear(Operation& op) {
  const auto& options = op.options<file::ResizeBilinear>();
  Value x = op.builder.cast(op.input(0, 4), DataType::Float32);
  const Dims sizes = op.integers(1, 2);
  for (const int axis : {1, 2}) {
    std::vector<double> places = source_places(options, x.shape()[axis], sizes[axis - 1]);
    for (double& place : places) place -= options.half_pixel_centers() ? 0.5 : 0;
    x = interpolate(op.builder, x, axis, places, {});
  }
  op.give(x);
}

void resize_by_nearest(Operation& op) {
  const auto& options = op.options<file::ResizeNearest>();
  Value x = op.input(0, 4);
  const Dims sizes = op.integers(1, 2);
  for (const int axis : {1, 2}) {
    Dims positions;
    for (const double place : source_places(options, x.shape()[axis], sizes[axis - 1])) {
      positions.push_back(std::min(static_cast<std::int64_t>(options.align_corners() ? std::round(place) : place),
                                   x.shape()[axis] - 1));
    }
    x = resize_nearest(op.builder, x, axis, std::move(positions));
  }
  op.give(x);
}

}  // namespace

Lowerings layer_lowerings() {
  return {
      {"AVERAGE_POOL_2D", pool<average>},
      {"BATCH_MATMUL", batch_matmul},
      {"CONV_2D", [](Operation& op) { convolve<file::Conv>(op, op.input(1, 4)); }},
      {"DEPTHWISE_CONV_2D",
       [](Operation& op) {
         convolve<file::DepthwiseConv>(op, transpose(op.input(1, 4), {3, 1, 2, 0}));
       }},
      {"FULLY_CONNECTED", fully_connected},
      {"L2_POOL_2D", pool<root_mean_square>},
      {"MAX_POOL_2D", pool<largest>},
      {"RESIZE_BILINEAR", resize_bilinear},
      {"RESIZE_NEAREST_NEIGHBOR", resize_by_nearest},
      {"TRANSPOSE_CONV", transposed},
  };
}

}  // namespace recurra::tflite
