#include "graph/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace recurra {

Dims row_major_order(int rank) {
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Dims memory_order(const View& view) {
  Dims order = row_major_order(view.rank());
  const auto moves = [&](std::int64_t axis) { return view.shape[axis] > 1 && view.strides[axis] != 0; };
  std::int64_t previous = INT64_MAX;
  bool falling = true;
  for (const std::int64_t axis : order) {
    if (!moves(axis)) continue;
    falling = falling && std::abs(view.strides[axis]) <= previous;
    previous = std::abs(view.strides[axis]);
  }
  if (falling) return order;

  // Axes that say nothing go outermost, so that the innermost axis stays so if they grow.
  const auto key = [&](std::int64_t axis) { return moves(axis) ? std::abs(view.strides[axis]) : INT64_MAX; };
  std::ranges::sort(order, [&](std::int64_t a, std::int64_t b) { return key(a) != key(b) ? key(a) > key(b) : a < b; });
  return order;
}

View laid_out(const Dims& shape, const Dims& order) {
  View view = View::dense(shape);
  std::int64_t stride = 1;
  for (std::size_t place = order.size(); place-- > 0;) {
    view.strides[order[place]] = stride;
    stride *= std::max<std::int64_t>(shape[order[place]], 1);
  }
  return view;
}

bool same_strides(const View& view, const View& other) {
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] != other.strides[axis]) return false;
  }
  return true;
}

View without_broadcast(View view) {
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.strides[axis] == 0) view.shape[axis] = std::min<std::int64_t>(view.shape[axis], 1);
  }
  return view;
}

}  // namespace recurra
