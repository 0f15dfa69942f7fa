#include <algorithm>

#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

// Counts a negative position from the end, then brings it into [lowest, highest].
std::int64_t clamp_position(std::int64_t position, std::int64_t size, std::int64_t lowest, std::int64_t highest) {
  return std::min(std::max(position < 0 ? position + size : position, lowest), highest);
}

Dims required_list(const Call& call, std::string_view name, int index) {
  std::optional<Dims> list = call.attribute_or_input(name, index);
  if (!list) fail("expected {}, as an attribute or an input", name);
  return std::move(*list);
}

Value lower_shape(Call& call) {
  const Value& x = call.input(0);
  const std::int64_t first = clamp_position(call.integer("start", 0), x.rank(), 0, x.rank());
  const std::int64_t last = clamp_position(call.integer("end", x.rank()), x.rank(), first, x.rank());
  return call.builder.integers(sizes_between(x, static_cast<int>(first), static_cast<int>(last)));
}

Value lower_size(Call& call) { return select(call.builder.integers({call.input(0).count()}), 0, 0); }

Value lower_reshape(Call& call) {
  const Value& x = call.input(0);
  const Dims wanted = call.read_integers(1);
  Dims shape = wanted;
  for (int axis = 0; axis < std::ssize(shape) && !call.flag("allowzero"); ++axis) {
    if (shape[axis] != 0) continue;
    if (axis >= x.rank()) fail("the shape {} copies axis {}, which the input lacks", to_string(wanted), axis);
    shape[axis] = x.shape()[axis];
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    const std::int64_t rest = element_count(shape);
    if (rest == 0 || x.count() % rest != 0) fail("{} elements do not fit the shape {}", x.count(), to_string(wanted));
    *open = x.count() / rest;
  }
  return call.builder.reshape(x, shape);
}

Value lower_flatten(Call& call) {
  const Value& x = call.input(0);
  const std::int64_t given = call.integer("axis", 1);
  const int axis = given == x.rank() ? x.rank() : normalize_axis(given, x.rank());
  return call.builder.reshape(
      x, {element_count(sizes_between(x, 0, axis)), element_count(sizes_between(x, axis, x.rank()))});
}

Value lower_squeeze(Call& call) {
  Value x = call.input(0);
  Dims axes = call.attribute_or_input("axes", 1).value_or(Dims());
  for (std::int64_t& axis : axes) axis = normalize_axis(axis, x.rank());
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    const std::int64_t size = x.shape()[axis];
    if (axes.empty() ? size != 1 : std::ranges::count(axes, axis) == 0) continue;
    if (size != 1) fail("expected size 1 for axis {}, got {}", axis, size);
    x = select(std::move(x), axis, 0);
  }
  return x;
}

Value lower_unsqueeze(Call& call) {
  Value x = call.input(0);
  Dims axes = required_list(call, "axes", 1);
  axes = distinct_axes(axes, x.rank() + static_cast<int>(axes.size()));
  std::ranges::sort(axes);
  for (const std::int64_t axis : axes) x = unsqueeze(std::move(x), axis);
  return x;
}

Value lower_transpose(Call& call) {
  const Dims axes = all_axes(call.input(0).rank());
  return transpose(call.input(0), call.integers("perm", Dims(axes.rbegin(), axes.rend())));
}

Value lower_expand(Call& call) {
  return broadcast_to(call.input(0), broadcast_shapes(call.input(0).shape(), call.read_integers(1)));
}

Value lower_tile(Call& call) { return tile(call.builder, call.input(0), call.read_integers(1)); }

Value lower_concat(Call& call) { return call.builder.concat(call.inputs(), call.integer("axis")); }

Items lower_split(Call& call) {
  const Value& x = call.input(0);
  const int axis = normalize_axis(call.integer("axis", 0), x.rank());
  Dims sizes = call.attribute_or_input("split", 1).value_or(Dims());
  if (sizes.empty()) {
    const std::int64_t total = x.shape()[axis];
    const std::int64_t count = call.positive("num_outputs", call.output_count());
    if (count != call.output_count()) fail("num_outputs is {}, but it has {} outputs", count, call.output_count());
    if (!call.has("num_outputs") && total % count != 0) fail("{} does not split into {} equal parts", total, count);
    if (total > 0) sizes = chunk_sizes(total, ceil_div(total, count));
    sizes.resize(count);
  }
  if (std::ssize(sizes) != call.output_count())
    fail("expected {} sizes, got {}", call.output_count(), to_string(sizes));
  const std::vector<Value> pieces = split(x, axis, sizes);
  return {pieces.begin(), pieces.end()};
}

Value slice_between(Value x, std::int64_t axis, std::int64_t start, std::int64_t end, std::int64_t step) {
  if (step == 0) fail("a step of a slice must not be 0");
  const std::int64_t size = x.shape()[axis];
  if (size == 0) return x;
  step = std::clamp(step, -size, size);
  const bool forward = step > 0;
  // Exporters write the largest integer for "to the end" in either direction, and ONNX Runtime takes it so.
  if (!forward &&
      (end == std::numeric_limits<std::int64_t>::max() || end == std::numeric_limits<std::int32_t>::max())) {
    end = -size - 1;
  }
  start = clamp_position(start, size, 0, forward ? size : size - 1);
  end = forward ? clamp_position(end, size, start, size) : clamp_position(end, size, -1, start);
  const std::int64_t count = forward ? ceil_div(end - start, step) : ceil_div(start - end, -step);
  return count == 0 ? slice(std::move(x), axis, 0, 0) : slice(std::move(x), axis, start, count, step);
}

Value lower_slice(Call& call) {
  Value x = call.input(0);
  const Dims starts = required_list(call, "starts", 1);
  const Dims ends = required_list(call, "ends", 2);
  const Dims axes =
      distinct_axes(call.attribute_or_input("axes", 3).value_or(all_axes(static_cast<int>(starts.size()))), x.rank());
  const Dims steps = call.item(4).empty() ? Dims(starts.size(), 1) : call.read_integers(4);
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size()) {
    fail("starts {}, ends {}, axes {} and steps {} differ in length", to_string(starts), to_string(ends),
         to_string(axes), to_string(steps));
  }
  for (std::size_t k = 0; k < axes.size(); ++k) x = slice_between(std::move(x), axes[k], starts[k], ends[k], steps[k]);
  return x;
}

Value lower_pad(Call& call) {
  const Value& x = call.input(0);
  const Dims amounts = required_list(call, "pads", 1);
  const Dims axes = call.item(3).empty() ? all_axes(x.rank()) : distinct_axes(call.read_integers(3), x.rank());
  if (amounts.size() != 2 * axes.size()) fail("expected {} pads, got {}", 2 * axes.size(), to_string(amounts));
  Dims before(x.rank());
  Dims after(x.rank());
  for (std::size_t k = 0; k < axes.size(); ++k) {
    before[axes[k]] = bounded(amounts[k], "pads");
    after[axes[k]] = bounded(amounts[axes.size() + k], "pads");
  }
  Value fill;
  if (call.has("value")) fill = call.builder.scalar(x.type, call.number("value"));
  if (!call.item(2).empty() && call.input(2).count() > 0) fill = call.builder.reshape(call.input(2), {});
  const std::string_view name = call.word("mode", "constant");
  PadMode mode = PadMode::Constant;
  if (name == "reflect") mode = PadMode::Reflect;
  if (name == "edge") mode = PadMode::Edge;
  if (name == "wrap") mode = PadMode::Wrap;
  return pad(call.builder, x, before, after, mode, fill);
}

Value lower_center_crop_pad(Call& call) {
  const Value& x = call.input(0);
  const Dims axes = distinct_axes(call.integers("axes", all_axes(x.rank())), x.rank());
  const Dims sizes = call.read_integers(1);
  if (sizes.size() != axes.size()) fail("expected {} sizes, got {}", axes.size(), to_string(sizes));
  Dims before(x.rank());
  Dims after(x.rank());
  for (std::size_t k = 0; k < axes.size(); ++k) {
    const std::int64_t growth = bounded(sizes[k], "sizes") - x.shape()[axes[k]];
    before[axes[k]] = growth / 2;
    after[axes[k]] = growth - growth / 2;
  }
  return pad(call.builder, x, before, after, PadMode::Constant);
}

template <Value (*kRearrange)(Builder&, const Value&, std::int64_t, BlockOrder)>
Value lower_block_move(Call& call) {
  const BlockOrder order = call.word("mode") == "CRD" ? BlockOrder::ChannelsOutermost : BlockOrder::ChannelsInnermost;
  return channels_first(
      kRearrange(call.builder, channels_last(call.input_of_rank(0, 4)), call.positive("blocksize"), order));
}

constexpr Operator kOperators[] = {
    {"CenterCropPad", {2}, "axes", lower_center_crop_pad},
    {"Concat", {1, kAny}, "axis", lower_concat},
    {"DepthToSpace", {1}, "blocksize mode=DCR|CRD", lower_block_move<depth_to_space>},
    {"DynamicSlice", {3, 4}, "", lower_slice},
    {"Expand", {2}, "", lower_expand},
    {"Flatten", {1}, "axis", lower_flatten},
    {"Pad", {1, 4}, "mode=constant|reflect|edge|wrap pads value", lower_pad},
    {"Reshape", {2}, "allowzero", lower_reshape},
    {"Shape", {1}, "start end", lower_shape},
    {"Size", {1}, "", lower_size},
    {"Slice", {1, 5}, "starts ends axes", lower_slice},
    {"SpaceToDepth", {1}, "blocksize mode=DCR|CRD", lower_block_move<space_to_depth>},
    {"Split", {1, 2, kAny}, "axis split num_outputs", lower_split},
    {"Squeeze", {1, 2}, "axes", lower_squeeze},
    {"Tile", {2}, "", lower_tile},
    {"Transpose", {1}, "perm", lower_transpose},
    {"Unsqueeze", {1, 2}, "axes", lower_unsqueeze},
};

}  // namespace

Operators shape_operators() { return kOperators; }

}  // namespace recurra::onnx
