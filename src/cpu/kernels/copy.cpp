#include <algorithm>
#include <cstring>

#include "cpu/kernels/elementwise.hpp"
#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/copy.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace recurra::cpu::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kWord = sizeof(float);

/// A place, resolved.
struct Plane {
  std::byte* start;
  std::int64_t row_stride;
  std::int64_t column_stride;

  Plane(const Place& place, std::byte* const* pointers)
      : start(place.start(pointers)), row_stride(place.row_stride), column_stride(place.column_stride) {}
  float* at(std::int64_t row, std::int64_t column) const {
    return reinterpret_cast<float*>(start + row * row_stride + column * column_stride);
  }
  void transpose() { std::swap(row_stride, column_stride); }
};

template <std::size_t kSize>
HWY_INLINE void copy_elements(Plane to, Plane from, std::int64_t rows, std::int64_t columns) {
  if (columns < 8 && rows > columns) {
    to.transpose();
    from.transpose();
    std::swap(rows, columns);
  }
  for (std::int64_t row = 0; row < rows; ++row) {
    _Pragma("GCC unroll 4") for (std::int64_t column = 0; column < columns; ++column) {
      std::memcpy(to.at(row, column), from.at(row, column), kSize);
    }
  }
}

template <std::size_t kSize>
void copy_strided(const Places& places, std::byte* const* pointers, std::int64_t rows, std::int64_t columns) {
  copy_elements<kSize>({places[0], pointers}, {places[1], pointers}, rows, columns);
}

/// Rows of at least one vector. The last vector overlaps the one before it.
template <bool kBroadcast, class Tag>
HWY_INLINE void copy_vectors(Tag tag, Plane to, Plane from, std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t kWidth = hn::MaxLanes(Tag());
  const std::int64_t last = columns - kWidth;
  for (std::int64_t row = 0; row < rows; ++row) {
    float* target = to.at(row, 0);
    const float* source = from.at(row, 0);
    const auto repeated = hn::Set(tag, *source);
    for (std::int64_t column = 0; column < last; column += kWidth) {
      hn::StoreU(kBroadcast ? repeated : hn::LoadU(tag, source + column), tag, target + column);
    }
    hn::StoreU(kBroadcast ? repeated : hn::LoadU(tag, source + last), tag, target + last);
  }
}

constexpr hn::CappedTag<float, 4> kQuad;

template <bool kBroadcast>
void copy_rows(const Places& places, std::byte* const* pointers, std::int64_t rows, std::int64_t columns) {
  const Plane to(places[0], pointers);
  const Plane from(places[1], pointers);
  if (columns >= kLanes) return copy_vectors<kBroadcast>(kFloats, to, from, rows, columns);
  if (columns >= 4) return copy_vectors<kBroadcast>(kQuad, to, from, rows, columns);
  copy_elements<kWord>(to, from, rows, columns);
}

#if HWY_TARGET != HWY_SCALAR
/// Up to two squares of four by four, side by side in the target.
constexpr hn::CappedTag<float, 8> kSquares;

template <class Tag>
HWY_INLINE hn::Vec<Tag> load_quads(Tag tag, const float* from, std::int64_t apart) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::LoadU(tag, from);
  } else {
    return hn::Combine(tag, hn::LoadU(kQuad, from + apart), hn::LoadU(kQuad, from));
  }
}

template <class Tag>
HWY_INLINE void transpose_squares(Tag tag, float* to, std::int64_t to_stride, const float* from, std::int64_t stride) {
  const auto a = load_quads(tag, from, 4 * stride);
  const auto b = load_quads(tag, from + stride, 4 * stride);
  const auto c = load_quads(tag, from + 2 * stride, 4 * stride);
  const auto d = load_quads(tag, from + 3 * stride, 4 * stride);
  const auto ac_low = hn::InterleaveLower(tag, a, c);
  const auto ac_high = hn::InterleaveUpper(tag, a, c);
  const auto bd_low = hn::InterleaveLower(tag, b, d);
  const auto bd_high = hn::InterleaveUpper(tag, b, d);
  hn::StoreU(hn::InterleaveLower(tag, ac_low, bd_low), tag, to);
  hn::StoreU(hn::InterleaveUpper(tag, ac_low, bd_low), tag, to + to_stride);
  hn::StoreU(hn::InterleaveLower(tag, ac_high, bd_high), tag, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(tag, ac_high, bd_high), tag, to + 3 * to_stride);
}

/// The last squares of each axis overlap those before them. Strips keep the source's lines in the cache.
template <class Tag>
HWY_INLINE void transpose_plane(Tag tag, Plane to, Plane from, std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t kWidth = hn::MaxLanes(Tag());
  constexpr std::int64_t kStrip = 32;
  const std::int64_t to_stride = to.row_stride / kWord;
  const std::int64_t from_stride = from.column_stride / kWord;
  for (std::int64_t strip = 0; strip < columns; strip += kStrip) {
    const std::int64_t end = std::min(strip + kStrip, columns);
    for (std::int64_t next_row = 0; next_row < rows; next_row += 4) {
      const std::int64_t row = std::min(next_row, rows - 4);
      float* target = to.at(row, 0);
      const float* source = from.at(row, 0);
      for (std::int64_t next_column = strip; next_column < end; next_column += kWidth) {
        const std::int64_t column = std::min(next_column, columns - kWidth);
        transpose_squares(tag, target + column, to_stride, source + column * from_stride, from_stride);
      }
    }
  }
}
#endif

/// One side has adjacent columns, and the other adjacent rows.
void copy_transposed(const Places& places, std::byte* const* pointers, std::int64_t rows, std::int64_t columns) {
  Plane to(places[0], pointers);
  Plane from(places[1], pointers);
  if (to.column_stride != kWord) {
    to.transpose();
    from.transpose();
    std::swap(rows, columns);
  }
#if HWY_TARGET != HWY_SCALAR
  if (rows >= 4 && columns >= 8) return transpose_plane(kSquares, to, from, rows, columns);
  if (rows >= 4 && columns >= 4) return transpose_plane(kQuad, to, from, rows, columns);
#endif
  copy_elements<kWord>(to, from, rows, columns);
}

Routine choose_copy(Element element, const Place& to, const Place& from) {
  if (element == Element::I64) return copy_strided<sizeof(std::int64_t)>;
  if (to.column_stride == kWord && from.column_stride == kWord) return copy_rows<false>;
  if (to.column_stride == kWord && from.column_stride == 0) return copy_rows<true>;
  if (to.column_stride == kWord && from.row_stride == kWord) return copy_transposed;
  if (to.row_stride == kWord && from.column_stride == kWord) return copy_transposed;
  return copy_strided<kWord>;
}

}  // namespace
}  // namespace recurra::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace recurra::cpu {

HWY_EXPORT(choose_copy);
Routine find_copy(Element element, const Place& to, const Place& from) {
  return HWY_DYNAMIC_DISPATCH(choose_copy)(element, to, from);
}

}  // namespace recurra::cpu
#endif
