// The Builder's copies: changes of layout, concatenation and padding.

#include <algorithm>

#include "graph/builder/assembly.hpp"
#include "graph/builder/types.hpp"
#include "graph/layout.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra {
namespace {

Value copy_to(Recorder& recorder, const Value& value, const View& layout) {
  Assembly assembly(recorder, value.type, layout);
  assembly.place(value, Dims(value.rank()));
  return assembly.finish();
}

/// Extends `first` along `axis` by `second`, if one view can address both.
bool join(Value& first, const Value& second, int axis) {
  if (first.tensor != second.tensor) return false;
  const std::int64_t size = first.shape()[axis];
  const std::int64_t stride = size > 1 ? first.view.strides[axis] : second.view.offset - first.view.offset;
  if (second.view.offset != first.view.offset + size * stride) return false;
  for (int other = 0; other < first.rank(); ++other) {
    const std::int64_t expected = other == axis ? stride : first.view.strides[other];
    if (second.shape()[other] > 1 && second.view.strides[other] != expected) return false;
  }
  first.view.shape[axis] += second.shape()[axis];
  first.view.strides[axis] = stride;
  return true;
}

Dims joined_shape(std::span<const Value> values, int axis) {
  Dims shape = values[0].shape();
  std::int64_t total = 0;
  for (const Value& value : values) {
    if (value.rank() == std::ssize(shape)) shape[axis] = value.shape()[axis];
    if (value.shape() != shape || __builtin_add_overflow(total, shape[axis], &total)) {
      fail("shapes {} and {} do not join along axis {}", to_string(values[0].shape()), to_string(value.shape()), axis);
    }
  }
  shape[axis] = total;
  return shape;
}

}  // namespace

Value Builder::reshape(const Value& value, const Dims& shape) {
  if (!value) fail("a required input is absent");
  if (element_count(shape) != value.count()) {
    fail("shape {} has {} elements, so it cannot become {}", to_string(value.shape()), value.count(), to_string(shape));
  }
  if (std::optional<View> view = value.view.reshaped(shape)) return {value.tensor, value.type, std::move(*view)};
  const Value source = state_->resolve(value);
  if (std::optional<View> view = source.view.reshaped(shape)) return {source.tensor, source.type, std::move(*view)};
  return {copy_to(*state_, source, View::dense(source.shape())).tensor, value.type, View::dense(shape)};
}

Value Builder::with_layout(const Value& value, const Dims& order) {
  Value source = state_->resolve(value);
  if (transpose(source, order).view.is_contiguous()) return source;
  Value result =
      transpose(value, order).view.is_contiguous() ? value : copy_to(*state_, source, laid_out(source.shape(), order));
  state_->keep_layout(result);
  return result;
}

Value Builder::dense(const Value& value) {
  const auto is_whole = [&](const Value& candidate) {
    return candidate.view.is_contiguous() && graph().tensor(candidate).count == candidate.count();
  };
  const Value source = state_->resolve(value);
  const View layout = View::dense(value.shape());
  if (is_whole(source) || source.count() == 0) return {source.tensor, value.type, layout};
  return is_whole(value) ? Value{value.tensor, value.type, layout} : copy_to(*state_, source, layout);
}

Value Builder::concat(std::span<const Value> values, std::int64_t axis) {
  if (values.empty()) fail("a concatenation needs at least one input");
  const int joined = normalize_axis(axis, values[0].rank());
  const Dims shape = joined_shape(values, joined);
  DataType type = values[0].type;
  std::vector<Value> pieces;
  for (const Value& value : values) {
    type = common_type(type, value.type);
    if (value.count() == 0) continue;
    Value source = state_->resolve(value);
    if (pieces.empty() || !join(pieces.back(), source, joined)) pieces.push_back(std::move(source));
  }
  if (pieces.empty()) return state_->zeros(type, shape);
  if (pieces.size() == 1) return retyped(pieces[0], type);

  // Work that is still to run decides the layout. Inputs and constants are row-major for no better reason than custom.
  const auto weight = [&](const Value& piece) {
    return std::pair(graph().tensor(piece).role == Role::Temporary, without_broadcast(piece.view).count());
  };
  Assembly assembly(*state_, type, laid_out(shape, memory_order(std::ranges::max_element(pieces, {}, weight)->view)));
  Dims start(shape.size());
  for (const Value& piece : pieces) {
    assembly.place(piece, start);
    start[joined] += piece.shape()[joined];
  }
  return assembly.finish();
}

Value Builder::pad(const Value& value, const Dims& before, const Dims& after, const Value& fill, const Dims& order) {
  if (std::ssize(before) != value.rank() || std::ssize(after) != value.rank()) {
    fail("expected padding for each axis of shape {}, got {} and {}", to_string(value.shape()), to_string(before),
         to_string(after));
  }
  Dims shape = value.shape();
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (std::min(before[axis], after[axis]) < 0 || std::max({before[axis], after[axis], shape[axis]}) > kMostElements) {
      fail("expected padding from 0 to {}, got {} and {}", kMostElements, to_string(before), to_string(after));
    }
    shape[axis] += before[axis] + after[axis];
  }
  if (shape == value.shape()) return order.empty() ? value : with_layout(value, order);

  Value filler = broadcast_to(fill ? reshape(fill, {}) : state_->literal(value.type, 0), shape);
  common_type(value.type, filler.type);
  if (value.count() == 0) return retyped(std::move(filler), value.type);
  const Value source = state_->resolve(value);
  Assembly assembly(*state_, value.type, laid_out(shape, order.empty() ? memory_order(source.view) : order));
  assembly.place(source, before);
  assembly.place_around(filler, before, source.shape());
  return assembly.finish();
}

}  // namespace recurra
