#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "graph/builder.hpp"

namespace recurra {

/// Traces one trip of a loop in a builder of its own. It takes a frame and then the states, and gives the next states
/// and then the items that the loop collects.
using CellTracer = std::function<std::vector<Value>(Builder& builder, std::span<const Value> arguments)>;

struct RolledCell {
  std::vector<Value> states;  ///< After the last frame.
  Value items;                ///< [frames, batch, output]. Every item is this.
};

/// If a trip is a step of a recurrent cell and nothing else, runs the cell over `frames` [frames, ...] from `states`.
/// That takes the time of one trip, where unrolling would take that of all. Otherwise it adds nothing to the graph.
std::optional<RolledCell> roll_cell(Builder& builder, const Value& frames, std::span<const Value> states,
                                    const CellTracer& trace_trip);

}  // namespace recurra
