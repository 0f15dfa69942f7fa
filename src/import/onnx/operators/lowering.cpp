#include "import/onnx/operators/lowering.hpp"

#include <algorithm>

#include "import/common/limits.hpp"

namespace recurra::onnx {

Dims axes_from(int first, int rank) {
  Dims axes;
  for (int axis = first; axis < rank; ++axis) axes.push_back(axis);
  return axes;
}

Dims distinct_axes(Dims axes, int rank) {
  std::vector<bool> seen(rank);
  for (std::int64_t& axis : axes) {
    axis = normalize_axis(axis, rank);
    if (seen[axis]) fail("axis {} is named twice", axis);
    seen[axis] = true;
  }
  return axes;
}

Dims sizes_between(const Value& value, int first, int last) {
  return {value.shape().begin() + first, value.shape().begin() + last};
}

void expect_shape(const Value& value, const Dims& shape, std::string_view name) {
  if (value.shape() != shape)
    fail("expected shape {} for {}, got {}", to_string(shape), name, to_string(value.shape()));
}

std::int64_t bounded(std::int64_t amount, std::string_view name) {
  constexpr std::int64_t kLargest = std::numeric_limits<std::int32_t>::max();
  if (amount < -kLargest || amount > kLargest)
    fail("expected {} of at most {} in size, got {}", name, kLargest, amount);
  return amount;
}

std::vector<Value> split(const Value& x, int axis, const Dims& sizes) {
  const std::int64_t total = x.shape()[axis];
  std::vector<Value> pieces;
  std::int64_t start = 0;
  for (const std::int64_t size : sizes) {
    if (size < 0 || size > total - start) break;
    pieces.push_back(slice(x, axis, start, size));
    start += size;
  }
  if (start != total || pieces.size() != sizes.size()) {
    fail("expected sizes that add up to {}, got {}", total, to_string(sizes));
  }
  return pieces;
}

Dims chunk_sizes(std::int64_t total, std::int64_t size) {
  if (size < 1) fail("expected a positive size for the pieces, got {}", size);
  if (total / size > kMaxLoopTrips) fail("{} pieces are more than the limit of {}", total / size, kMaxLoopTrips);
  Dims sizes(total / size, size);
  if (total % size != 0) sizes.push_back(total % size);
  return sizes;
}

}  // namespace recurra::onnx
