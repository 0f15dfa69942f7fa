#pragma once

#include <cstdint>

#include "graph/graph.hpp"
#include "plan/backend.hpp"

namespace recurra::streams {

/// The few sizes that a graph is compiled for, and how work of any size is cut into them.
///
/// The CPU takes runs that stay in its caches, and pads little. A GPU takes large runs, pads freely, and gets a large
/// step in a few pieces, so that the host copies one while the device works on another.
class RunSizes {
 public:
  /// `one_row` is the fused graph of one frame of one stream. No run has more than `most_rows` rows.
  RunSizes(const Graph& one_row, const DeviceDescription& device, const BackendOptions& options, std::int64_t streams,
           std::int64_t most_rows);

  /// Whether the device runs while the host goes on.
  bool is_asynchronous() const { return is_gpu_; }
  /// The rows of the run that takes the first of `rows` rows through `frames` frames. It may be more than `rows`.
  std::int64_t capacity(std::int64_t rows, std::int64_t frames) const;
  std::int64_t largest() const { return largest_; }
  /// The next smaller capacity for single frames, or zero.
  std::int64_t smaller_capacity(std::int64_t capacity) const;
  /// How many streams a scan should take at a time.
  std::int64_t scan_rows() const { return scan_rows_; }
  /// The frames of a run are a power of this.
  std::int64_t frame_factor() const { return is_gpu_ ? 8 : 4; }
  /// Whether `rows` rows may take so many frames in one run, if each frame adds `repeated_nodes` to the graph.
  bool holds(std::int64_t rows, std::int64_t frames, std::int64_t repeated_nodes) const;

 private:
  std::int64_t below(std::int64_t capacity) const;

  bool is_gpu_;
  std::int64_t largest_ = 1;
  std::int64_t scan_rows_ = 1;
  std::int64_t scan_items_ = 1;  ///< The most frames times rows.
};

}  // namespace recurra::streams
