#include "graph/operations/pooling.hpp"

#include "graph/operations/indexing.hpp"
#include "import/onnx/operators/lowering.hpp"
#include "import/onnx/operators/windows.hpp"

namespace recurra::onnx {
namespace {

Dims pool_sizes(const Call& call) { return call.integers("kernel_shape", std::ssize(spatial_sizes(call.input(0))), 0); }
std::vector<Window> pool_windows(const Call& call) { return windows_over(call, call.input(0), pool_sizes(call)); }
bool rounds_up(const Call& call) { return call.flag("ceil_mode") && !pads_to_same(call); }

// Positions in the flattened input. storage_order 1 reverses the order of the spatial axes.
Value max_pool_indices(const Call& call, const std::vector<Window>& windows) {
  Builder& builder = call.builder;
  const Value& x = call.input(0);
  const Dims lengths = spatial_sizes(x);
  const std::vector<Value> coordinates = max_pool_coordinates(builder, channels_last(x), windows, rounds_up(call));
  Dims planes_shape(x.rank(), 1);
  planes_shape.front() = x.shape()[0];
  planes_shape.back() = x.shape()[1];
  Value index = builder.reshape(iota(builder, element_count(planes_shape)), planes_shape);
  for (std::size_t k = 0; k < lengths.size(); ++k) {
    const std::size_t axis = call.flag("storage_order") ? lengths.size() - 1 - k : k;
    index = add(builder, multiply(builder, index, static_cast<double>(lengths[axis])), coordinates[axis]);
  }
  return channels_first(index);
}

Items lower_max_pool(Call& call) {
  const std::vector<Window> windows = pool_windows(call);
  return {channels_first(max_pool(call.builder, channels_last(call.input(0)), windows, rounds_up(call))),
          call.wants_output(1) ? max_pool_indices(call, windows) : Value()};
}

Value lower_average_pool(Call& call) {
  const std::vector<Window> windows = pool_windows(call);
  return channels_first(average_pool(call.builder, channels_last(call.input(0)), windows, rounds_up(call),
                                     call.flag("count_include_pad")));
}

double exponent_of(const Call& call) { return static_cast<double>(call.positive("p", 2)); }

Value lower_lp_pool(Call& call) {
  const std::vector<Window> windows = pool_windows(call);
  return channels_first(
      lp_pool(call.builder, channels_last(call.input(0)), windows, exponent_of(call), rounds_up(call)));
}

Dims spatial_axes(const Call& call) { return axes_from(2, call.input_of_least_rank(0, 2).rank()); }

Value lower_global_average_pool(Call& call) {
  return mean(call.builder, call.input(0), spatial_axes(call), /*keep=*/true);
}

Value lower_global_max_pool(Call& call) {
  return reduce(call.builder, Reduction::Max, call.input(0), spatial_axes(call), /*keep=*/true);
}

Value lower_global_lp_pool(Call& call) {
  return norm(call.builder, call.input(0), spatial_axes(call), /*keep=*/true, exponent_of(call));
}

Value lower_max_unpool(Call& call) {
  Builder& builder = call.builder;
  const Value& x = call.input(0);
  expect_shape(call.input(1), x.shape(), "the indices");
  Dims shape = x.shape();
  int axis = 2;
  for (const Window& window : pool_windows(call)) {
    shape[axis] = spread_length(shape[axis], window) - window.before - window.after;
    ++axis;
  }
  if (!call.item(2).empty()) shape = call.read_integers(2);
  const Value zeros = filled(builder, x.type, {element_count(shape)}, 0);
  const Value indices = builder.reshape(call.input(1), {x.count()});
  return builder.reshape(scatter_elements(builder, zeros, indices, builder.reshape(x, {x.count()}), 0), shape);
}

constexpr Operator kOperators[] = {
    {"AveragePool",
     {1},
     "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER ceil_mode count_include_pad dilations kernel_shape pads strides",
     lower_average_pool},
    {"GlobalAveragePool", {1}, "", lower_global_average_pool},
    {"GlobalLpPool", {1}, "p", lower_global_lp_pool},
    {"GlobalMaxPool", {1}, "", lower_global_max_pool},
    {"LpPool",
     {1},
     "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER ceil_mode dilations kernel_shape p pads strides",
     lower_lp_pool},
    {"MaxPool",
     {1, 1, 2},
     "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER ceil_mode dilations kernel_shape pads storage_order strides",
     lower_max_pool},
    {"MaxUnpool", {2, 3}, "kernel_shape pads strides", lower_max_unpool},
};

}  // namespace

Operators pooling_operators() { return kOperators; }

}  // namespace recurra::onnx
