#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "recurra/streams.hpp"
#include "runtime/engine.hpp"

namespace recurra::streams {

/// One array of a stream's state.
struct StateEntry {
  std::string name;
  std::size_t slot = 0;  ///< In the Signature.
  DataType type = DataType::Float32;
  Shape shape;

  bool operator==(const StateEntry&) const = default;
};

/// In the order of slots.
using StateLayout = std::vector<StateEntry>;

/// Decides which inputs are state, with what shapes, and which outputs they take.
class StateRules {
 public:
  /// Checks the names and types of `declared`. Without it, the pairs are inferred.
  StateRules(const Engine& engine, const std::optional<StatePairs>& declared);

  /// From the declarations alone, for use until a call tells more.
  StateLayout likely_layout() const;
  /// For a first call that feeds these arguments.
  StateLayout layout_for(Arguments fed) const;
  /// For saved state, given without its axis of streams.
  StateLayout layout_of(std::span<const Feed> saved) const;
  /// The output of `frame` that each entry takes. Fails unless shapes and types agree.
  std::vector<std::size_t> outputs_for(const StateLayout& layout, const Graph& frame) const;
  /// Whether one of the model's outputs is state, as far as the declarations tell.
  bool is_likely_state(std::size_t output, const StateLayout& layout) const;

 private:
  bool may_be_state(std::size_t slot) const;
  /// With the given inputs, and the variables.
  StateLayout layout_with(std::span<const std::size_t> inputs, Arguments fed) const;
  Shape shape_of(std::size_t slot, Arguments fed) const;
  std::size_t matching_output(const StateEntry& entry, const Graph& frame) const;

  const Engine& engine_;
  bool is_declared_;
  std::vector<std::optional<std::size_t>> outputs_;  ///< For each slot, where it is declared or a variable's.
};

/// The data of `saved`, which lacks its axis of streams, for each entry. Fails unless it is state of this layout.
std::vector<const void*> match_saved_state(const StateLayout& layout, std::span<const Feed> saved);

/// `"h" float32 [1, 64], "c" float32 [1, 64]`, or `none`.
std::string describe(const StateLayout& layout);

}  // namespace recurra::streams
