#pragma once

#include <cstdint>
#include <vector>

#include "passes/streams/state_flow.hpp"
#include "passes/streams/stream_graph.hpp"

namespace recurra::streams {

enum class Pace : std::uint8_t {
  AllFrames,     // It needs no earlier result of its own, so frames are just more rows.
  MoreSteps,     // A Recurrence whose state loops back: frames are more steps.
  FrameByFrame,  // The nodes of any other loop through state, repeated for each frame.
};

struct Stage {
  Pace pace = Pace::AllFrames;
  std::vector<int> nodes;
};

/// How the nodes of a frame run over many frames, whatever their number.
struct ScanPlan {
  /// Every link has an output.
  ScanPlan(Graph frame, std::vector<StateLink> links);

  /// The nodes that each further frame adds to a graph.
  std::int64_t repeated_nodes() const;

  std::vector<StateLink> links;
  Graph frame;
  StateFlow flow;
  std::vector<Stage> stages;
  /// For each tensor, how many of its values from before the first frame are needed.
  std::vector<std::int64_t> history;
};

/// `frames` frames for each of `rows` streams. See stream_graph.hpp.
Graph scan_graph(const ScanPlan& plan, std::int64_t frames, std::int64_t rows, std::int64_t slots);

}  // namespace recurra::streams
