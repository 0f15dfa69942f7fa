#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/argument.hpp"

// The caller's arrays, [frames, rows, ...], and the copies between them and an executable's dense memory.

namespace recurra::streams {

/// One stream in one call.
struct Row {
  std::int32_t index = 0;  ///< In the caller's arrays.
  std::int32_t stream = 0;
  std::int64_t frame = 0;  ///< The next one.
  std::int64_t end = 0;

  std::int64_t frames_left() const { return end - frame; }
};

/// What one run covers: `frames` frames of each row, from `skipped` past its next one. Its memory is
/// [frames, capacity, ...].
struct Block {
  std::span<const Row> rows;
  std::int64_t skipped = 0;
  std::int64_t frames = 1;
  std::int64_t capacity = 0;
};

/// Strides are in bytes.
struct Source {
  CallArgument first;  ///< One frame of one row.
  std::int64_t frame_stride = 0;
  std::int64_t row_stride = 0;
  std::span<const std::int64_t> inner_strides;  ///< None if a frame is dense.

  const std::byte* at(std::int64_t frame, std::int64_t row) const {
    return static_cast<const std::byte*>(first.data) + frame * frame_stride + row * row_stride;
  }
  /// With `fill`, the rows past the block's repeat its last one.
  void copy_to(std::byte* elements, const Block& block, bool fill) const;
  /// A dense copy of the row's next frame.
  Array next_frame(const Row& row) const;
  /// Whether the row's remaining frames are sure to be equal.
  bool is_steady(const Row& row) const;
};

/// Dense memory. With null data the output is not wanted.
struct Sink {
  DataType type = DataType::Float32;
  void* data = nullptr;
  std::size_t count = 0;          ///< Elements in one frame of one row.
  std::int64_t rows_a_frame = 0;  ///< Zero if it keeps a single frame, whichever that is.

  std::byte* at(std::int64_t frame, std::int64_t row) const {
    return static_cast<std::byte*>(data) + (frame * rows_a_frame + row) * count * byte_size(type);
  }
  void copy_from(const std::byte* elements, const Block& block) const;
  /// Zeros the frames past the end of each row.
  void clear_tails(std::span<const Row> rows, std::int64_t frames) const;
};

}  // namespace recurra::streams
