#include "graph/overlap.hpp"

#include <algorithm>
#include <array>
#include <functional>

namespace recurra {
namespace {

// A count fits 63 bits, so no more axes than this are longer than 1.
constexpr int kMostAxes = 64;
using Coordinates = std::array<std::int64_t, kMostAxes>;

/// A non-empty view and its partner on the fewest axes, with the view's strides positive and falling.
class Frame {
 public:
  struct Axis {
    std::int64_t size;
    std::int64_t stride;
    std::int64_t partner_stride;
  };

  Frame(const View& view, const View& partner) : offset(view.offset), partner_offset(partner.offset) {
    for (int index = 0; index < view.rank(); ++index) {
      Axis axis{view.shape[index], view.strides[index], partner.strides[index]};
      if (axis.size == 1) continue;
      if (axis.stride < 0) {
        offset += (axis.size - 1) * axis.stride;
        partner_offset += (axis.size - 1) * axis.partner_stride;
        axis = {axis.size, -axis.stride, -axis.partner_stride};
      }
      int place = rank++;
      for (; place > 0 && axes[place - 1].stride < axis.stride; --place) axes[place] = axes[place - 1];
      axes[place] = axis;
    }
    merge_neighbours();
  }

  bool locate(std::int64_t element, Coordinates& coordinates) const {
    std::int64_t rest = element - offset;
    if (rest < 0) return false;
    for (int index = 0; index < rank; ++index) {
      const Axis& axis = axes[index];
      coordinates[index] = axis.stride == 0 ? 0 : std::min(rest / axis.stride, axis.size - 1);
      rest -= coordinates[index] * axis.stride;
    }
    return rest == 0;
  }

  std::array<Axis, kMostAxes> axes;
  int rank = 0;
  std::int64_t offset;
  std::int64_t partner_offset;

 private:
  void merge_neighbours() {
    int kept = 0;
    for (int index = 0; index < rank; ++index) {
      Axis axis = axes[index];
      if (kept > 0 && axes[kept - 1].stride == axis.stride * axis.size &&
          axes[kept - 1].partner_stride == axis.partner_stride * axis.size) {
        axis.size *= axes[--kept].size;
      }
      axes[kept++] = axis;
    }
    rank = kept;
  }
};

/// A range of each digit, where addresses are written in a mixed radix.
struct Box {
  Dims start;
  Dims size;
};

/// `places` are the digits' values, falling to 1, each a multiple of the next. Addresses count from `origin`.
std::optional<Box> box_of(const Frame& frame, const Dims& places, std::int64_t origin) {
  Box box{Dims(places.size()), Dims(places.size(), 1)};
  std::int64_t rest = frame.offset - origin;
  for (std::size_t digit = 0; digit < places.size(); ++digit) {
    box.start[digit] = rest / places[digit] - (rest % places[digit] < 0 ? 1 : 0);
    rest -= box.start[digit] * places[digit];
  }
  for (int index = 0; index < frame.rank; ++index) {
    std::int64_t size = frame.axes[index].size;
    auto digit = std::ranges::find(places, frame.axes[index].stride) - places.begin();
    for (;; --digit) {
      if (box.size[digit] != 1) return std::nullopt;
      const std::int64_t radix = digit == 0 ? 0 : places[digit - 1] / places[digit];
      if (digit == 0 || box.start[digit] + size <= radix) break;
      if (box.start[digit] != 0 || size % radix != 0) return std::nullopt;
      box.size[digit] = radix;
      size /= radix;
    }
    box.size[digit] = size;
  }
  return box;
}

std::optional<View> intersection(const Frame& a, const Frame& b) {
  Dims places = {1};
  for (const Frame* frame : {&a, &b}) {
    for (int index = 0; index < frame->rank; ++index) places.push_back(frame->axes[index].stride);
  }
  std::ranges::sort(places, std::greater());
  places.erase(std::unique(places.begin(), places.end()), places.end());
  if (places.back() == 0) return std::nullopt;
  for (std::size_t digit = 1; digit < places.size(); ++digit) {
    if (places[digit - 1] % places[digit] != 0) return std::nullopt;
  }

  for (const std::int64_t origin : {std::int64_t{0}, a.offset, b.offset}) {
    const std::optional<Box> first = box_of(a, places, origin);
    const std::optional<Box> second = box_of(b, places, origin);
    if (!first || !second) continue;
    View common{{}, {}, origin};
    for (std::size_t digit = 0; digit < places.size(); ++digit) {
      const std::int64_t start = std::max(first->start[digit], second->start[digit]);
      const std::int64_t end =
          std::min(first->start[digit] + first->size[digit], second->start[digit] + second->size[digit]);
      if (end <= start) return View::dense({0});
      common.offset += start * places[digit];
      if (end - start == 1) continue;
      common.shape.push_back(end - start);
      common.strides.push_back(places[digit]);
    }
    return common;
  }
  return std::nullopt;
}

// The reader's coordinates in the frame are affine in its own, so it is enough that they stay in range.
std::optional<View> rebase(const View& reader, const Frame& frame) {
  Coordinates first;
  if (!frame.locate(reader.offset, first)) return std::nullopt;
  Coordinates lowest;
  Coordinates highest;
  std::int64_t offset = frame.partner_offset;
  for (int index = 0; index < frame.rank; ++index) {
    lowest[index] = highest[index] = first[index];
    offset += first[index] * frame.axes[index].partner_stride;
  }
  Dims strides(reader.shape.size());
  for (int axis = 0; axis < reader.rank(); ++axis) {
    if (reader.shape[axis] == 1) continue;
    Coordinates next;
    if (!frame.locate(reader.offset + reader.strides[axis], next)) return std::nullopt;
    for (int index = 0; index < frame.rank; ++index) {
      const std::int64_t step = next[index] - first[index];
      std::int64_t reach = 0;
      if (__builtin_mul_overflow(step, reader.shape[axis] - 1, &reach)) return std::nullopt;
      if (reach >= frame.axes[index].size - highest[index] || reach < -lowest[index]) return std::nullopt;
      (step < 0 ? lowest : highest)[index] += reach;
      strides[axis] += step * frame.axes[index].partner_stride;
    }
  }
  return View{reader.shape, std::move(strides), offset};
}

}  // namespace

std::optional<View> rebase(const View& reader, const View& written, const View& source) {
  if (reader.count() == 0) return View::dense(reader.shape);
  if (written.count() == 0) return std::nullopt;
  return rebase(reader, Frame(written, source));
}

bool addresses(const View& view, std::int64_t element) {
  const Extent range = extent(view);
  Coordinates coordinates;
  return element >= range.lowest && element <= range.highest && view.count() > 0 &&
         Frame(view, view).locate(element, coordinates);
}

std::optional<ViewPair> shared_part(const View& a, const View& a_partner, const View& b, const View& b_partner) {
  const Extent a_range = extent(a);
  const Extent b_range = extent(b);
  if (a_range.highest < b_range.lowest || b_range.highest < a_range.lowest || a.count() == 0 || b.count() == 0) {
    return ViewPair{View::dense({0}), View::dense({0})};
  }
  const Frame a_frame(a, a_partner);
  const Frame b_frame(b, b_partner);
  const std::optional<View> common = intersection(a_frame, b_frame);
  if (!common) return std::nullopt;
  if (common->count() == 0) return ViewPair{*common, *common};
  std::optional<View> first = rebase(*common, a_frame);
  std::optional<View> second = rebase(*common, b_frame);
  if (!first || !second) return std::nullopt;
  return ViewPair{std::move(*first), std::move(*second)};
}

}  // namespace recurra
