#pragma once

#include <algorithm>
#include <random>

#include "graph/layout.hpp"
#include "graph/views.hpp"

namespace recurra {

inline Dims addresses_of(const View& view) {
  Dims addresses;
  for_each_element(view, [&](std::int64_t address) { addresses.push_back(address); });
  return addresses;
}

/// Seeded shapes and views. A copy draws the same ones again.
class Random {
 public:
  std::int64_t below(std::int64_t bound) { return static_cast<std::int64_t>(engine_() % bound); }

  Dims shape() {
    Dims sizes(1 + below(4));
    for (std::int64_t& size : sizes) size = 1 + below(5);
    return sizes;
  }

  Dims order(std::size_t rank) {
    Dims axes = row_major_order(static_cast<int>(rank));
    std::shuffle(axes.begin(), axes.end(), engine_);
    return axes;
  }

  /// A shape with `count` elements.
  Dims factors(std::int64_t count) {
    Dims sizes(1 + below(4), 1);
    for (std::int64_t prime = 2; count > 1; ++prime) {
      for (; count % prime == 0; count /= prime) sizes[below(std::ssize(sizes))] *= prime;
    }
    return sizes;
  }

  /// Slices, reverses and transposes, so no element is addressed twice.
  Value part(Value value) {
    for (int axis = 0; axis < value.rank(); ++axis) {
      if (below(3) == 0) {
        const std::int64_t start = below(value.shape()[axis]);
        const std::int64_t step = below(4) == 0 ? 2 : 1;
        value = slice(value, axis, start, 1 + below(ceil_div(value.shape()[axis] - start, step)), step);
      }
      if (below(5) == 0) value = reverse(value, axis);
    }
    return below(2) == 0 ? value : transpose(value, order(value.rank()));
  }

  /// Also broadcasts and slides windows.
  Value any_view(const Value& whole) {
    Value value = part(whole);
    const std::int64_t axis = below(value.rank());
    if (below(5) == 0) value = windows(value, axis, 1 + below(value.shape()[axis]), 1);
    if (below(5) != 0) return value;
    value = unsqueeze(value, axis);
    Dims sizes = value.shape();
    sizes[axis] = 2;
    return broadcast_to(value, sizes);
  }

 private:
  std::mt19937 engine_{1};  // NOLINT(bugprone-random-generator-seed)
};

}  // namespace recurra
