#include "runtime/streams/host_arrays.hpp"

#include <cstring>
#include <utility>

namespace recurra::streams {
namespace {

/// Calls copy(host, position, length) for each run of the block's items that are neighbours both in the caller's
/// array and in the block's memory, where `position` and `length` count items.
template <class HostArray, class Copy>
void for_each_run(const HostArray& array, std::size_t item_bytes, const Block& block, const Copy& copy) {
  decltype(array.at(0, 0)) start = nullptr;
  std::int64_t first = 0;
  std::int64_t length = 0;
  for (std::int64_t frame = 0; frame < block.frames; ++frame) {
    std::int64_t position = frame * block.capacity;
    for (const Row& row : block.rows) {
      auto* const item = array.at(row.frame + block.skipped + frame, row.index);
      if (length == 0 || item != start + length * item_bytes || position != first + length) {
        if (length > 0) copy(start, first, length);
        start = item;
        first = position;
        length = 0;
      }
      ++length;
      ++position;
    }
  }
  if (length > 0) copy(start, first, length);
}

/// Converts a strided array to dense elements, and returns their end.
std::byte* gather(DataType type, const std::byte* data, std::span<const std::int64_t> shape,
                  std::span<const std::int64_t> strides, std::byte* elements) {
  if (shape.empty() || (shape.size() == 1 && std::cmp_equal(strides[0], byte_size(type)))) {
    const std::size_t count = shape.empty() ? 1 : shape[0];
    to_elements(type, data, elements, count);
    return elements + count * byte_size(element_of(type));
  }
  for (std::int64_t index = 0; index < shape[0]; ++index) {
    elements = gather(type, data + index * strides[0], shape.subspan(1), strides.subspan(1), elements);
  }
  return elements;
}

}  // namespace

void Source::copy_to(std::byte* elements, const Block& block, bool fill) const {
  if (first.count == 0) return;
  const std::size_t item_bytes = first.bytes().size();
  const std::size_t stored_bytes = first.count * byte_size(element_of(first.type));
  for_each_run(*this, item_bytes, block, [&](const std::byte* host, std::int64_t position, std::int64_t length) {
    std::byte* next = elements + position * stored_bytes;
    if (inner_strides.empty()) return copy_to_elements(first.type, host, next, length * first.count);
    for (std::int64_t item = 0; item < length; ++item) {
      next = gather(first.type, host + item * item_bytes, first.shape, inner_strides, next);
    }
  });
  for (std::int64_t frame = 0; fill && frame < block.frames; ++frame) {
    for (std::int64_t row = std::ssize(block.rows); row < block.capacity; ++row) {
      std::byte* const padding = elements + (frame * block.capacity + row) * stored_bytes;
      std::memcpy(padding, padding - stored_bytes, stored_bytes);
    }
  }
}

Array Source::next_frame(const Row& row) const {
  const Array elements(DataType::UInt8, {static_cast<std::int64_t>(first.count * byte_size(element_of(first.type)))});
  copy_to(static_cast<std::byte*>(elements.data()), {.rows = {&row, 1}, .capacity = 1}, false);
  Array frame(first.type, first.shape);
  copy_from_elements(first.type, elements.data(), frame.data(), first.count);
  return frame;
}

bool Source::is_steady(const Row& row) const {
  if (frame_stride == 0 || first.count == 0) return true;
  for (std::int64_t frame = row.frame + 1; frame < row.end; ++frame) {
    if (!inner_strides.empty()) return false;
    if (std::memcmp(at(frame, row.index), at(row.frame, row.index), first.bytes().size()) != 0) return false;
  }
  return true;
}

void Sink::copy_from(const std::byte* elements, const Block& block) const {
  if (data == nullptr || count == 0) return;
  const std::size_t stored_bytes = count * byte_size(element_of(type));
  for_each_run(*this, count * byte_size(type), block, [&](std::byte* host, std::int64_t position, std::int64_t length) {
    copy_from_elements(type, elements + position * stored_bytes, host, length * count);
  });
}

void Sink::clear_tails(std::span<const Row> rows, std::int64_t frames) const {
  if (data == nullptr) return;
  for (const Row& row : rows) {
    for (std::int64_t frame = row.end; frame < frames; ++frame) {
      std::memset(at(frame, row.index), 0, count * byte_size(type));
    }
  }
}

}  // namespace recurra::streams
