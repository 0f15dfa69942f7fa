#include "graph/view.hpp"

#include <algorithm>

#include "graph/text.hpp"

namespace recurra {

std::int64_t element_count(std::span<const std::int64_t> shape) {
  // An empty shape's other sizes must not overflow either: they become strides.
  std::int64_t count = 1;
  bool empty = false;
  for (const std::int64_t size : shape) {
    if (size < 0) fail("expected sizes of zero or more, got shape {}", to_string(shape));
    empty = empty || size == 0;
    if (size > 0 && __builtin_mul_overflow(count, size, &count)) {
      fail("shape {} has too many elements: their number overflows 64 bits", to_string(shape));
    }
  }
  return empty ? 0 : count;
}

std::string to_string(std::span<const std::int64_t> dims) {
  std::string result = "[";
  for (const std::int64_t size : dims) {
    if (result.size() > 1) result += ", ";
    result += std::to_string(size);
  }
  return result + "]";
}

View View::dense(Dims shape) {
  element_count(shape);
  Dims strides(shape.size());
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return {std::move(shape), std::move(strides)};
}

bool View::is_contiguous() const {
  if (count() == 0) return true;
  std::int64_t stride = 1;
  for (int axis = rank(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != stride) return false;
    stride *= shape[axis];
  }
  return true;
}

View View::axes(int first, int count) const {
  return {Dims(shape.begin() + first, shape.begin() + first + count),
          Dims(strides.begin() + first, strides.begin() + first + count), offset};
}

std::optional<View> View::reshaped(const Dims& new_shape) const {
  if (element_count(new_shape) != count()) return std::nullopt;
  View result = dense(new_shape);
  result.offset = offset;
  if (is_contiguous()) return result;

  // Each run of evenly spaced elements must be split among whole new axes.
  View runs = *this;
  coalesce(std::span(&runs, 1));
  int run = runs.rank() - 1;
  std::int64_t used = 1;
  for (int axis = result.rank(); axis-- > 0;) {
    if (used == runs.shape[run] && run > 0) {
      --run;
      used = 1;
    }
    result.strides[axis] = runs.strides[run] * used;
    used *= new_shape[axis];
    if (runs.shape[run] % used != 0) return std::nullopt;
  }
  return result;
}

Extent extent(const View& view) {
  Extent result{view.offset, view.offset};
  for (int axis = 0; axis < view.rank(); ++axis) {
    const std::int64_t reach = (view.shape[axis] - 1) * view.strides[axis];
    (reach < 0 ? result.lowest : result.highest) += reach;
  }
  return result;
}

void coalesce(std::span<View> views) {
  if (views.empty()) return;
  const int rank = views[0].rank();
  int kept = 0;
  for (int axis = 0; axis < rank; ++axis) {
    const std::int64_t size = views[0].shape[axis];
    if (size == 1) continue;
    const bool merges = kept > 0 && std::ranges::all_of(views, [&](const View& view) {
                          return view.strides[kept - 1] == view.strides[axis] * size;
                        });
    if (!merges) ++kept;
    for (View& view : views) {
      view.shape[kept - 1] = merges ? view.shape[kept - 1] * size : size;
      view.strides[kept - 1] = view.strides[axis];
    }
  }
  for (View& view : views) {
    view.shape.resize(kept);
    view.strides.resize(kept);
  }
}

}  // namespace recurra
