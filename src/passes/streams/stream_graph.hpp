#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "graph/graph.hpp"

// From the graph of one frame of one stream, as built, to the graph of many frames of many streams.
//
// The result's inputs are those of the frame that are not state, each as [frames * rows, ...], and then, if there is
// state, I32 [2, rows]: the slot that each row reads its state from, and the slot that it writes to. Its outputs are
// the frame's that are not state. Each link has a persistent tensor, [slots, elements].

namespace recurra::streams {

/// An input of the frame that is state, and the output that it takes at the next frame. A probe has no such output.
struct StateLink {
  std::size_t input = 0;
  std::optional<std::size_t> output;
};

/// One frame for each of `rows` streams.
Graph step_graph(const Graph& frame, std::span<const StateLink> links, std::int64_t rows, std::int64_t slots);

}  // namespace recurra::streams
