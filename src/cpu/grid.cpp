#include "cpu/grid.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>

namespace recurra::cpu {

Grid::Grid(std::span<const Value> values, int first_axis, int rank) : values_(values.size()) {
  const auto stride_of = [&](std::size_t value, int axis) {
    return values[value].view.strides[axis] * static_cast<std::int64_t>(byte_size(values[value].element()));
  };
  const std::size_t entry = 1 + values_;
  axes_.reserve(rank * entry);
  for (int axis = first_axis + rank - 1; axis >= first_axis; --axis) {
    const std::int64_t size = values[0].shape()[axis];
    count_ *= size;
    if (size > 1) {
      bool merges = !axes_.empty();
      const std::size_t last = axes_.size() - entry;
      for (std::size_t value = 0; merges && value < values_; ++value) {
        merges = stride_of(value, axis) == axes_[last] * axes_[last + 1 + value];
      }
      if (merges) {
        axes_[last] *= size;
      } else {
        axes_.push_back(size);
        for (std::size_t value = 0; value < values_; ++value) axes_.push_back(stride_of(value, axis));
      }
    }
    if (axes_.size() <= entry) ++run_rank_;
  }
  if (!axes_.empty()) run_length_ = axes_[0];
}

void Grid::list_offsets(std::int64_t first, std::int64_t count, std::int64_t* offsets) const {
  constexpr std::int64_t kSize = sizeof(float);
  const std::int64_t stride = run_stride(0) / kSize;
  for (std::int64_t done = 0; done < count;) {
    std::int64_t offset = 0;
    advance(first + done, &offset);
    offset /= kSize;
    for (const std::int64_t end = std::min(count, done + rest_of_run(first + done)); done < end; offset += stride) {
      offsets[done++] = offset;
    }
  }
}

Dims Grid::all_offsets() const {
  Dims offsets(count_);
  list_offsets(0, count_, offsets.data());
  return offsets;
}

std::vector<Value> with_axes(std::span<const Value> values, const Dims& axes) {
  std::vector<Value> results;
  results.reserve(values.size());
  for (const Value& value : values) {
    View view = {Dims(axes.size(), 1), Dims(axes.size(), 0), value.view.offset};
    for (std::size_t index = 0; index < axes.size(); ++index) {
      if (axes[index] < 0) continue;
      view.shape[index] = value.view.shape[axes[index]];
      view.strides[index] = value.view.strides[axes[index]];
    }
    results.push_back({value.tensor, value.type, std::move(view)});
  }
  return results;
}

Dims axis_range(std::int64_t first, std::int64_t count) {
  Dims axes(count);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Dims multiples(std::int64_t count, std::int64_t stride) {
  Dims offsets = axis_range(0, count);
  for (std::int64_t& offset : offsets) offset *= stride;
  return offsets;
}

void sort_by_stride(std::span<std::int64_t> axes, const View& view) {
  const auto key = [&](std::int64_t axis) {
    const bool moves = view.shape[axis] > 1 && view.strides[axis] != 0;
    return std::pair(moves ? -std::abs(view.strides[axis]) : std::numeric_limits<std::int64_t>::min(), axis);
  };
  std::sort(axes.begin(), axes.end(), [&](std::int64_t a, std::int64_t b) { return key(a) < key(b); });
}

}  // namespace recurra::cpu
