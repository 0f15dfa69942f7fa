#include "graph/views.hpp"

#include <algorithm>

#include "graph/text.hpp"

namespace recurra {
namespace {

void erase_axis(View& view, int axis) {
  view.shape.erase(view.shape.begin() + axis);
  view.strides.erase(view.strides.begin() + axis);
}

void insert_axis(View& view, int axis, std::int64_t size, std::int64_t stride) {
  view.shape.insert(view.shape.begin() + axis, size);
  view.strides.insert(view.strides.begin() + axis, stride);
}

/// Whether `count` elements, the first at `start`, all lie in [0, size).
bool fits(std::int64_t size, std::int64_t start, std::int64_t count, std::int64_t step) {
  std::int64_t last = 0;
  return count > 0 && start >= 0 && start < size && !__builtin_mul_overflow(count - 1, step, &last) &&
         !__builtin_add_overflow(last, start, &last) && last >= 0 && last < size;
}

}  // namespace

int normalize_axis(std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) fail("axis {} is out of range for a tensor of rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims broadcast_shapes(const Dims& a, const Dims& b) {
  const Dims& shorter = a.size() < b.size() ? a : b;
  Dims result = a.size() < b.size() ? b : a;
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    std::int64_t& size = result[result.size() - shorter.size() + axis];
    if (size == 1) size = shorter[axis];
    if (shorter[axis] != 1 && shorter[axis] != size) {
      fail("shapes {} and {} do not broadcast together", to_string(a), to_string(b));
    }
  }
  return result;
}

Value broadcast_to(Value value, const Dims& shape) {
  if (value.shape() == shape) return value;
  element_count(shape);
  const int added = static_cast<int>(shape.size()) - value.rank();
  Dims strides(shape.size());
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (added < 0 || (value.shape()[axis] != 1 && value.shape()[axis] != shape[added + axis])) {
      fail("shape {} does not broadcast to {}", to_string(value.shape()), to_string(shape));
    }
    if (value.shape()[axis] == shape[added + axis]) strides[added + axis] = value.view.strides[axis];
  }
  value.view.shape = shape;
  value.view.strides = std::move(strides);
  return value;
}

Value transpose(Value value, const Dims& order) {
  View view{Dims(value.rank(), -1), Dims(value.rank()), value.view.offset};
  std::vector<bool> taken(value.rank());
  bool valid = std::ssize(order) == value.rank();
  for (int place = 0; valid && place < value.rank(); ++place) {
    const int axis = normalize_axis(order[place], value.rank());
    valid = !taken[axis];
    taken[axis] = true;
    view.shape[place] = value.shape()[axis];
    view.strides[place] = value.view.strides[axis];
  }
  if (!valid) fail("expected a permutation of {} axes, got {}", value.rank(), to_string(order));
  value.view = std::move(view);
  return value;
}

Value move_axis(Value value, std::int64_t from, std::int64_t to) {
  const int source = normalize_axis(from, value.rank());
  const int destination = normalize_axis(to, value.rank());
  const std::int64_t size = value.shape()[source];
  const std::int64_t stride = value.view.strides[source];
  erase_axis(value.view, source);
  insert_axis(value.view, destination, size, stride);
  return value;
}

Value slice(Value value, std::int64_t axis, std::int64_t start, std::int64_t count, std::int64_t step) {
  const int index = normalize_axis(axis, value.rank());
  if (count != 0 && !fits(value.shape()[index], start, count, step)) {
    fail("{} elements from {}, {} apart, do not lie in axis {} of shape {}", count, start, step, index,
         to_string(value.shape()));
  }
  if (count > 0) value.view.offset += start * value.view.strides[index];
  if (count > 1) value.view.strides[index] *= step;
  value.view.shape[index] = count;
  return value;
}

Value select(Value value, std::int64_t axis, std::int64_t index) {
  const int dropped = normalize_axis(axis, value.rank());
  const std::int64_t size = value.shape()[dropped];
  if (index < -size || index >= size) {
    fail("index {} is out of range for axis {} of shape {}", index, dropped, to_string(value.shape()));
  }
  value.view.offset += (index < 0 ? index + size : index) * value.view.strides[dropped];
  erase_axis(value.view, dropped);
  return value;
}

Value unsqueeze(Value value, std::int64_t axis) {
  const int index = normalize_axis(axis, value.rank() + 1);
  insert_axis(value.view, index, 1, index < value.rank() ? value.view.strides[index] * value.shape()[index] : 1);
  return value;
}

Value reverse(Value value, std::int64_t axis) {
  const std::int64_t size = value.shape()[normalize_axis(axis, value.rank())];
  return slice(std::move(value), axis, size - 1, size, -1);
}

Value split_axis(Value value, std::int64_t axis, const Dims& sizes) {
  const int index = normalize_axis(axis, value.rank());
  if (element_count(sizes) != value.shape()[index]) {
    fail("axis {} of shape {} does not split into {}", index, to_string(value.shape()), to_string(sizes));
  }
  std::int64_t stride = value.shape()[index] == 0 ? 0 : value.view.strides[index];
  erase_axis(value.view, index);
  for (std::size_t part = sizes.size(); part-- > 0;) {
    insert_axis(value.view, index, sizes[part], stride);
    stride *= sizes[part];
  }
  return value;
}

Value windows(Value value, std::int64_t axis, std::int64_t size, std::int64_t stride, std::int64_t dilation) {
  const int index = normalize_axis(axis, value.rank());
  const std::int64_t length = value.shape()[index];
  if (stride < 1 || dilation < 1 || !fits(length, 0, size, dilation)) {
    fail("a window of size {}, stride {} and dilation {} does not fit axis {} of shape {}", size, stride, dilation,
         index, to_string(value.shape()));
  }
  insert_axis(value.view, value.rank(), size, value.view.strides[index] * (size > 1 ? dilation : 1));
  return slice(std::move(value), index, 0, (length - 1 - (size - 1) * dilation) / stride + 1, stride);
}

Value diagonal(Value value, std::int64_t first, std::int64_t second) {
  const int kept = normalize_axis(first, value.rank());
  const int dropped = normalize_axis(second, value.rank());
  if (kept == dropped || value.shape()[kept] != value.shape()[dropped]) {
    fail("a diagonal needs two axes of one size, got axes {} and {} of shape {}", kept, dropped,
         to_string(value.shape()));
  }
  value.view.strides[kept] += value.view.strides[dropped];
  erase_axis(value.view, dropped);
  return value;
}

}  // namespace recurra
