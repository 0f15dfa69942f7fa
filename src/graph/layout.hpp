#pragma once

#include <cstdint>

#include "graph/view.hpp"

// How a view's elements lie in memory.

namespace recurra {

/// 0, 1, ..., rank - 1.
Dims row_major_order(int rank);
/// The view's axes, outermost first. A view whose strides fall from axis to axis is in row-major order.
Dims memory_order(const View& view);
/// A view without gaps, from element zero, whose axes lie in `order`.
View laid_out(const Dims& shape, const Dims& order);
/// Whether the view steps through memory as `other`, of the same shape, does. Offsets do not matter.
bool same_strides(const View& view, const View& other);
/// The view with each broadcast axis cut to size 1.
View without_broadcast(View view);

/// Calls `visit` with each element's address, in row-major order.
template <class Visit>
void for_each_element(const View& view, const Visit& visit) {
  Dims position(view.shape.size());
  std::int64_t element = view.offset;
  for (std::int64_t left = view.count(); left > 0; --left) {
    visit(element);
    for (int axis = view.rank(); axis-- > 0;) {
      element += view.strides[axis];
      if (++position[axis] < view.shape[axis]) break;
      element -= view.strides[axis] * view.shape[axis];
      position[axis] = 0;
    }
  }
}

}  // namespace recurra
