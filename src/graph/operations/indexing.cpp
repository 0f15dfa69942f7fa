#include "graph/operations/indexing.hpp"

#include "graph/operations/arrangement.hpp"
#include "graph/operations/elementwise.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra {
namespace {

Value with_unit_axes(Value value, int axis, int count) {
  for (int added = 0; added < count; ++added) value = unsqueeze(std::move(value), axis);
  return value;
}

void check_batch(const Value& data, const Value& indices, int batch_rank, int most) {
  if (batch_rank < 0 || batch_rank > most ||
      data.view.axes(0, batch_rank).shape != indices.view.axes(0, batch_rank).shape) {
    fail("data of shape {} and indices of shape {} do not share {} batch axes", to_string(data.shape()),
         to_string(indices.shape()), batch_rank);
  }
}

void check_updates(const Value& updates, const Dims& expected) {
  if (updates.shape() != expected) {
    fail("expected updates of shape {}, got {}", to_string(expected), to_string(updates.shape()));
  }
}

/// `data` as [indices' shape..., axis], the form that Builder::gather and scatter take.
Value by_elements(Value data, const Value& indices, std::int64_t axis) {
  if (indices.rank() != data.rank()) {
    fail("expected indices of the rank of shape {}, got shape {}", to_string(data.shape()), to_string(indices.shape()));
  }
  const int indexed = normalize_axis(axis, data.rank());
  for (int other = 0; other < data.rank(); ++other) {
    if (other != indexed) data = slice(std::move(data), other, 0, indices.shape()[other]);
  }
  return unsqueeze(move_axis(std::move(data), indexed, -1), indexed);
}

struct Coordinates {
  Value data;  ///< [result's shape..., indexed...]
  std::vector<Value> indices;
  Dims shape;
};

Coordinates by_coordinates(const Value& data, const Value& indices, int batch_rank) {
  check_batch(data, indices, batch_rank, std::min(data.rank(), indices.rank() - 1));
  if (indices.shape().back() > data.rank() - batch_rank) {
    fail("indices of shape {} have too many coordinates for shape {}", to_string(indices.shape()),
         to_string(data.shape()));
  }
  const int indexed = static_cast<int>(indices.shape().back());
  const int outer = indices.rank() - 1;
  const int rest = data.rank() - batch_rank - indexed;
  Coordinates result{data};
  for (int coordinate = 0; coordinate < indexed; ++coordinate) {
    result.data = move_axis(std::move(result.data), batch_rank, -1);
    result.indices.push_back(with_unit_axes(select(indices, -1, coordinate), outer, rest));
  }
  Dims whole = indices.view.axes(0, outer).shape;
  whole.insert(whole.end(), result.data.shape().begin() + batch_rank, result.data.shape().end());
  result.data = broadcast_to(with_unit_axes(std::move(result.data), batch_rank, outer - batch_rank), whole);
  result.shape = result.data.view.axes(0, outer + rest).shape;
  return result;
}

Value as_signed_index(Builder& builder, const Value& value) {
  return value.type == DataType::Int32 ? value : builder.cast(value, DataType::Int64);
}

}  // namespace

Value take(Builder& builder, const Value& data, const Value& indices, std::int64_t axis, int batch_rank) {
  const int indexed = normalize_axis(axis, data.rank());
  check_batch(data, indices, batch_rank, std::min(indexed, indices.rank()));
  const Value spread = with_unit_axes(with_unit_axes(indices, indices.rank(), data.rank() - indexed - 1), batch_rank,
                                      indexed - batch_rank);
  return builder.gather(with_unit_axes(move_axis(data, indexed, -1), indexed, indices.rank() - batch_rank),
                        {&spread, 1});
}

Value gather_elements(Builder& builder, const Value& data, const Value& indices, std::int64_t axis) {
  return builder.gather(by_elements(data, indices, axis), {&indices, 1});
}

Value gather_nd(Builder& builder, const Value& data, const Value& indices, int batch_rank) {
  const Coordinates coordinates = by_coordinates(data, indices, batch_rank);
  return builder.gather(coordinates.data, coordinates.indices);
}

Value scatter_elements(Builder& builder, const Value& data, const Value& indices, const Value& updates,
                       std::int64_t axis, Combine combine) {
  check_updates(updates, indices.shape());
  const Value whole = builder.dense(data);
  return builder.scatter(whole, by_elements(whole, indices, axis), {&indices, 1}, updates, combine);
}

Value scatter_nd(Builder& builder, const Value& data, const Value& indices, const Value& updates, Combine combine) {
  const Value whole = builder.dense(data);
  const Coordinates coordinates = by_coordinates(whole, indices, 0);
  check_updates(updates, coordinates.shape);
  return builder.scatter(whole, coordinates.data, coordinates.indices, updates, combine);
}

Value update_slice(Builder& builder, const Value& data, const Value& update, const Dims& starts) {
  if (update.rank() != data.rank() || std::ssize(starts) != data.rank()) {
    fail("an update of shape {} at {} does not fit shape {}", to_string(update.shape()), to_string(starts),
         to_string(data.shape()));
  }
  const Value whole = builder.dense(data);
  Value box = whole;
  for (int axis = 0; axis < data.rank(); ++axis) box = slice(std::move(box), axis, starts[axis], update.shape()[axis]);
  return builder.scatter(whole, box, {}, update);
}

Value one_hot(Builder& builder, const Value& indices, std::int64_t depth, const Value& on, const Value& off,
              std::int64_t axis, bool negative_from_end) {
  Value chosen = unsqueeze(as_signed_index(builder, indices), axis);
  if (negative_from_end) {
    chosen = where(builder, less(builder, chosen, 0), add(builder, chosen, static_cast<double>(depth)), chosen);
  }
  const Value positions = along_axis(builder, iota(builder, depth, chosen.type), axis, chosen.rank());
  return where(builder, equal(builder, chosen, positions), builder.reshape(on, {}), builder.reshape(off, {}));
}

Value reverse_sequence(Builder& builder, const Value& x, const Value& lengths, std::int64_t batch_axis,
                       std::int64_t time_axis) {
  const int rows = normalize_axis(batch_axis, x.rank());
  const int time = normalize_axis(time_axis, x.rank());
  if (rows == time || lengths.shape() != Dims{x.shape()[rows]}) {
    fail("expected a length for each row along axis {} of shape {}, with time along another, got shape {} and axis {}",
         rows, to_string(x.shape()), to_string(lengths.shape()), time);
  }
  const std::int64_t steps = x.shape()[time];
  Value ends = along_axis(builder, as_signed_index(builder, lengths), rows, x.rank());
  // A negative length becomes one too long, whose first index the gather refuses.
  ends = where(builder, less(builder, ends, 0), static_cast<double>(steps + 1), ends);
  const Value step = along_axis(builder, iota(builder, steps, ends.type), time, x.rank());
  const Value source =
      where(builder, less(builder, step, ends), subtract(builder, subtract(builder, ends, 1), step), step);
  return gather_elements(builder, x, broadcast_to(source, x.shape()), time);
}

}  // namespace recurra
