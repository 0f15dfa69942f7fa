#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "passes/streams/scan_plan.hpp"
#include "runtime/streams/run_sizes.hpp"
#include "runtime/streams/state_memory.hpp"

namespace recurra::streams {

/// The graph of one frame of one stream, and what its inputs and outputs are to a set of streams.
struct Frame {
  /// `slots` has the Signature's slot for each input. `next` has the output that each entry of the layout takes, or is
  /// empty if state is only read.
  Frame(Graph graph, std::span<const std::size_t> slots, const StateLayout& layout, std::span<const std::size_t> next);

  Graph graph;
  std::vector<StateLink> links;
  std::vector<std::size_t> entries;  ///< Of the layout, for each link.
  std::vector<std::size_t> fed;      ///< The slots of the inputs that are not state.
  std::vector<std::size_t> visible;  ///< The outputs that are not state.
  bool writes_state;
};

/// A Frame on a device, compiled on demand for each size of run.
class StreamProgram {
 public:
  /// `backend` is that of `memory`, unless the frame has no state. `memory` must outlive this.
  StreamProgram(Frame frame, std::shared_ptr<Backend> backend, StateMemory& memory, bool check_indices = true);

  const Frame& frame() const { return frame_; }
  const RunSizes& sizes() const { return sizes_; }
  std::int64_t streams() const { return memory_.streams; }
  SlotTable& slots() const { return memory_.slots; }
  /// Whether some values of the inputs are errors, so that rows which only pad a run need valid ones.
  bool has_indices() const { return has_indices_; }
  const ScanPlan& scan_plan();

  /// One for this size other than `busy`.
  Executable& executable(std::int64_t frames, std::int64_t rows, const Executable* busy = nullptr);
  void release_executables() { compiled_.clear(); }

 private:
  struct Compiled {
    std::shared_ptr<const Graph> graph;
    std::array<std::unique_ptr<Executable>, 2> executables;
  };

  Graph fused(std::int64_t frames, std::int64_t rows);

  Frame frame_;
  std::shared_ptr<Backend> backend_;
  StateMemory& memory_;
  bool check_indices_;
  bool has_indices_;
  std::optional<ScanPlan> scan_plan_;
  RunSizes sizes_;
  std::map<std::pair<std::int64_t, std::int64_t>, Compiled> compiled_;
};

}  // namespace recurra::streams
