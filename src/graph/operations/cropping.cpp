#include "graph/operations/cropping.hpp"

#include <algorithm>

#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra {

Padding crop_first(const Value& x, const Dims& before, const Dims& after) {
  constexpr std::int64_t kLargest = std::int64_t{1} << 60;
  Padding padding{x, before, after};
  bool valid = std::ssize(before) == x.rank() && std::ssize(after) == x.rank();
  for (int axis = 0; valid && axis < x.rank(); ++axis) {
    const std::int64_t size = x.shape()[axis];
    valid = std::max({size, before[axis], after[axis]}) < kLargest && std::min(before[axis], after[axis]) > -kLargest &&
            size + before[axis] + after[axis] >= 0;
    if (!valid) break;
    const std::int64_t total = size + before[axis] + after[axis];
    const std::int64_t begin = std::clamp<std::int64_t>(-before[axis], 0, size);
    const std::int64_t count = std::clamp(size + after[axis], begin, size) - begin;
    padding.kept = slice(std::move(padding.kept), axis, begin, count);
    padding.before[axis] = std::clamp<std::int64_t>(before[axis], 0, total);
    padding.after[axis] = total - count - padding.before[axis];
  }
  if (!valid) fail("shape {} cannot be padded by {} and {}", to_string(x.shape()), to_string(before), to_string(after));
  return padding;
}

}  // namespace recurra
