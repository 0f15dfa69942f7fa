#include "graph/operations/arrangement.hpp"

#include <algorithm>
#include <cmath>

#include "graph/layout.hpp"
#include "graph/operations/cropping.hpp"
#include "graph/operations/indexing.hpp"
#include "graph/operations/tables.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra {
namespace {

Value float_range(Builder& builder, double start, double limit, double step) {
  const double count = std::max(0.0, std::ceil((limit - start) / step));
  if (step == 0 || !std::isfinite(limit - start) || !(count < 0x1p62)) {
    fail("a range from {} to {} by {} has no end", start, limit, step);
  }
  std::vector<float> numbers(table_size({static_cast<std::int64_t>(count)}));
  for (std::size_t index = 0; index < numbers.size(); ++index) {
    numbers[index] = static_cast<float>(start + static_cast<double>(index) * step);
  }
  return builder.floats(numbers, {std::ssize(numbers)});
}

Dims integer_range(std::int64_t start, std::int64_t limit, std::int64_t step) {
  if (step == 0) fail("a range from {} to {} by 0 has no end", start, limit);
  if (step > 0 ? start >= limit : start <= limit) return {};
  // Unsigned, because the distance may not fit.
  const auto first = static_cast<std::uint64_t>(start);
  const auto stride = static_cast<std::uint64_t>(step);
  const std::uint64_t last = step > 0 ? (limit - first - 1) / stride : (first - limit - 1) / (0 - stride);
  Dims numbers(table_size({static_cast<std::int64_t>(std::min<std::uint64_t>(last + 1, INT64_MAX))}));
  for (std::size_t index = 0; index < numbers.size(); ++index)
    numbers[index] = static_cast<std::int64_t>(first + index * stride);
  return numbers;
}

/// The element of an axis of `size` that padding repeats at `position`, which lies outside the axis.
/// Not for PadMode::Edge, nor for a size of 1.
std::int64_t repeated_position(PadMode mode, std::int64_t position, std::int64_t size) {
  const std::int64_t period = mode == PadMode::Wrap ? size : mode == PadMode::Symmetric ? 2 * size : 2 * size - 2;
  const std::int64_t phase = (position % period + period) % period;
  return phase < size ? phase : period - phase - (mode == PadMode::Symmetric ? 1 : 0);
}

Value margin(Builder& builder, const Value& x, int axis, PadMode mode, std::int64_t first, std::int64_t count) {
  if (mode == PadMode::Edge || x.shape()[axis] == 1) {
    Dims shape = x.shape();
    shape[axis] = count;
    return broadcast_to(slice(x, axis, first < 0 ? 0 : x.shape()[axis] - 1, 1), shape);
  }
  Dims positions(table_size({count}));
  for (std::int64_t index = 0; index < count; ++index) {
    positions[index] = repeated_position(mode, first + index, x.shape()[axis]);
  }
  return take(builder, x, builder.integers(positions), axis);
}

/// x [batch, spatial..., channels] with its first spatial axes split as [batch, size / block, block, ...].
Value split_blocks(Value x, const Dims& blocks) {
  for (auto axis = std::ssize(blocks); axis > 0; --axis) {
    const std::int64_t block = blocks[axis - 1];
    const std::int64_t size = x.shape()[normalize_axis(axis, x.rank())];
    if (block < 1 || size % block != 0) fail("an axis of size {} does not split into blocks of {}", size, block);
    x = split_axis(std::move(x), axis, {size / block, block});
  }
  return x;
}

/// The inverse of split_blocks.
Value merge_blocks(Builder& builder, const Value& x, int count) {
  Dims shape = x.shape();
  for (int axis = 1; axis <= count; ++axis) {
    shape[axis] *= shape[axis + 1];
    shape.erase(shape.begin() + axis + 1);
  }
  return builder.reshape(x, shape);
}

/// `size` as the blocks, and what is left of it before or after them.
Dims with_remainder(Dims blocks, std::int64_t size, bool remainder_first) {
  const std::int64_t count = element_count(blocks);
  if (count == 0 || size % count != 0)
    fail("an axis of size {} does not split into blocks of {}", size, to_string(blocks));
  blocks.insert(remainder_first ? blocks.begin() : blocks.end(), size / count);
  return blocks;
}

int spatial_rank(const Value& x) {
  if (x.rank() < 3) fail("expected [batch, spatial..., channels], got shape {}", to_string(x.shape()));
  return x.rank() - 2;
}

}  // namespace

Value filled(Builder& builder, DataType type, const Dims& shape, double value) {
  return broadcast_to(builder.scalar(type, value), shape);
}

Value iota(Builder& builder, std::int64_t count, DataType type) {
  return builder.integers(row_major_order(static_cast<int>(table_size({count}))), type);
}

Value range(Builder& builder, const Value& start, const Value& limit, const Value& step) {
  for (const Value* bound : {&start, &limit, &step}) {
    if (bound->count() != 1) fail("a range needs scalars, got shape {}", to_string(bound->shape()));
  }
  if (!is_float(start.type)) {
    const auto read = [&](const Value& bound) { return builder.read_integers(bound)[0]; };
    return builder.integers(integer_range(read(start), read(limit), read(step)), start.type);
  }
  const auto read = [&](const Value& bound) { return builder.read_floats(bound)[0]; };
  return builder.cast(float_range(builder, read(start), read(limit), read(step)), start.type);
}

Value along_axis(Builder& builder, const Value& vector, std::int64_t axis, int rank) {
  if (!vector) return {};
  Dims shape(rank, 1);
  if (vector.count() != 1) shape[normalize_axis(axis, rank)] = vector.count();
  return builder.reshape(vector, shape);
}

Value stack(Builder& builder, std::span<const Value> values, std::int64_t axis) {
  std::vector<Value> pieces;
  pieces.reserve(values.size());
  for (const Value& value : values) pieces.push_back(unsqueeze(value, axis));
  return builder.concat(pieces, axis);
}

Value tile(Builder& builder, const Value& x, const Dims& repeats) {
  if (std::ssize(repeats) != x.rank()) {
    fail("expected a repeat for each axis of shape {}, got {}", to_string(x.shape()), to_string(repeats));
  }
  Value spread = x;
  Dims pairs;
  Dims shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    spread = unsqueeze(std::move(spread), std::ssize(pairs));
    pairs.insert(pairs.end(), {repeats[axis], x.shape()[axis]});
    shape.push_back(element_count(std::span(pairs).last(2)));
  }
  return builder.reshape(broadcast_to(spread, pairs), shape);
}

Value pad(Builder& builder, const Value& x, const Dims& before, const Dims& after, PadMode mode, const Value& fill) {
  const Padding padding = crop_first(x, before, after);
  if (mode == PadMode::Constant) return builder.pad(padding.kept, padding.before, padding.after, fill);
  Value result = padding.kept;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t size = result.shape()[axis];
    if (padding.before[axis] == 0 && padding.after[axis] == 0) continue;
    if (size == 0) fail("axis {} of shape {} has no element to pad with", axis, to_string(result.shape()));
    const Value pieces[] = {margin(builder, result, axis, mode, -padding.before[axis], padding.before[axis]), result,
                            margin(builder, result, axis, mode, size, padding.after[axis])};
    result = builder.concat(pieces, axis);
  }
  return result;
}

Value depth_to_space(Builder& builder, const Value& x, std::int64_t block, BlockOrder order) {
  const int spatial = spatial_rank(x);
  const bool channels_first = order == BlockOrder::ChannelsOutermost;
  Value split = split_axis(x, -1, with_remainder(Dims(spatial, block), x.shape().back(), channels_first));
  if (channels_first) split = move_axis(std::move(split), spatial + 1, -1);
  for (int axis = 0; axis < spatial; ++axis) split = move_axis(std::move(split), spatial + 1 + axis, 2 * axis + 2);
  return merge_blocks(builder, split, spatial);
}

Value space_to_depth(Builder& builder, const Value& x, std::int64_t block, BlockOrder order) {
  const int spatial = spatial_rank(x);
  Value split = split_blocks(x, Dims(spatial, block));
  const int place = order == BlockOrder::ChannelsOutermost ? -1 : -2;
  for (int axis = 0; axis < spatial; ++axis) split = move_axis(std::move(split), axis + 2, place);
  Dims shape = split.view.axes(0, spatial + 1).shape;
  shape.push_back(split.view.axes(spatial + 1, spatial + 1).count());
  return builder.reshape(split, shape);
}

Value space_to_batch(Builder& builder, const Value& x, const Dims& blocks) {
  const int count = static_cast<int>(blocks.size());
  normalize_axis(count, x.rank());
  Value split = split_blocks(x, blocks);
  for (int axis = 0; axis < count; ++axis) split = move_axis(std::move(split), 2 * axis + 2, axis);
  Dims shape = split.view.axes(count, x.rank()).shape;
  shape[0] = split.view.axes(0, count + 1).count();
  return builder.reshape(split, shape);
}

Value batch_to_space(Builder& builder, const Value& x, const Dims& blocks) {
  const int count = static_cast<int>(blocks.size());
  normalize_axis(count, x.rank());
  Value split = split_axis(x, 0, with_remainder(blocks, x.shape()[0], false));
  for (int axis = count; axis-- > 0;) split = move_axis(std::move(split), axis, 2 * axis + 2);
  return merge_blocks(builder, split, count);
}

}  // namespace recurra
