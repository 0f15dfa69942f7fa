#include "runtime/streams/run_sizes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "plan/arena.hpp"

namespace recurra::streams {
namespace {

constexpr std::int64_t kMegabyte = std::int64_t{1} << 20;
constexpr std::int64_t kCacheBytesPerThread = 2 * kMegabyte;
/// Fewer rows than this do not pay for reading the weights.
constexpr std::int64_t kFewRows = 16;
constexpr std::int64_t kHostArenaBytes = 128 * kMegabyte;
constexpr std::int64_t kGpuArenaBytes = 2048 * kMegabyte;
constexpr std::int64_t kChunkCopyBytes = 16 * kMegabyte;
constexpr std::int64_t kMostRepeatedNodes = 2048;

constexpr double kHostCopyBytesPerUs = 20'000;
constexpr double kSubmitUs = 30;
constexpr double kLaunchUs = 3;

std::int64_t copied_bytes(const Graph& graph) {
  std::int64_t bytes = 1;
  for (const auto* values : {&graph.inputs, &graph.outputs}) {
    for (const Value& value : *values) bytes += graph.tensor(value).bytes();
  }
  return bytes;
}

std::int64_t arena_bytes(const Graph& graph) {
  const ArenaLayout layout = lay_out_arena(tensor_lifetimes(graph), 1, kGpuArenaBytes);
  return std::accumulate(layout.block_bytes.begin(), layout.block_bytes.end(), std::int64_t{0});
}

/// With k pieces all but 1/k of the host's copying is hidden, and every launch is made k times.
std::int64_t best_pieces(const Graph& one_row, std::int64_t streams) {
  const double copy_us = static_cast<double>(streams * copied_bytes(one_row)) / kHostCopyBytesPerUs;
  const double run_us = kSubmitUs + kLaunchUs * static_cast<double>(one_row.nodes.size());
  const auto pieces = static_cast<std::uint64_t>(std::max(std::sqrt(copy_us / run_us), 1.0));
  return static_cast<std::int64_t>(std::bit_floor(pieces));
}

}  // namespace

RunSizes::RunSizes(const Graph& one_row, const DeviceDescription& device, const BackendOptions& options,
                   std::int64_t streams, std::int64_t most_rows)
    : is_gpu_(device.id != "cpu") {
  const std::int64_t copied = copied_bytes(one_row);
  const std::int64_t row_bytes = copied + arena_bytes(one_row);
  if (is_gpu_) {
    const std::int64_t room =
        device.is_software ? kHostArenaBytes : std::min(kGpuArenaBytes, device.capabilities.at("memory_bytes") / 8);
    largest_ = std::min(room / row_bytes, ceil_div(streams, best_pieces(one_row, streams)));
    scan_items_ = std::min(room / 4 / row_bytes, kChunkCopyBytes / copied);
  } else {
    const std::int64_t cores = device.capabilities.at("threads");
    const std::int64_t threads = options.threads > 0 ? std::min<std::int64_t>(options.threads, cores) : cores;
    const std::int64_t cached = threads * std::max(kCacheBytesPerThread / row_bytes, kFewRows);
    largest_ = scan_items_ = std::min(cached, kHostArenaBytes / row_bytes);
  }
  largest_ = std::clamp<std::int64_t>(options.debug.integer("stream_rows", largest_), 1, most_rows);
  scan_items_ = std::max<std::int64_t>(options.debug.integer("scan_items", scan_items_), 1);
  for (scan_rows_ = largest_; scan_rows_ > std::max(scan_items_ / frame_factor(), std::int64_t{1});) {
    scan_rows_ = below(scan_rows_);
  }
}

std::int64_t RunSizes::below(std::int64_t capacity) const {
  if (capacity == 1) return 0;
  if (is_gpu_) return ceil_div(capacity, 4);
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(capacity - 1)));
}

std::int64_t RunSizes::smaller_capacity(std::int64_t capacity) const {
  // One frame of a few rows takes a GPU as long as one row does.
  return is_gpu_ && below(capacity) < kFewRows ? 0 : below(capacity);
}

std::int64_t RunSizes::capacity(std::int64_t rows, std::int64_t frames) const {
  const auto next = [&](std::int64_t size) { return frames == 1 ? smaller_capacity(size) : below(size); };
  std::int64_t size = largest_;
  while (next(size) >= rows) size = next(size);
  const bool pads_little = 4 * rows >= 3 * size;
  return is_gpu_ || pads_little ? size : next(size);
}

bool RunSizes::holds(std::int64_t rows, std::int64_t frames, std::int64_t repeated_nodes) const {
  return frames * capacity(rows, frames) <= scan_items_ && frames * repeated_nodes <= kMostRepeatedNodes;
}

}  // namespace recurra::streams
