#pragma once

#include <optional>
#include <vector>

#include "passes/cells/gate_sum.hpp"

namespace recurra::cells {

/// One step of a cell, as a graph spells it. Values are [batch, width].
struct Step {
  /// The kind, activations, coupling and clip. It has no weights.
  Cell settings;
  /// What the gates take products of: the parts of the input and, unless it is zero, the previous output.
  std::vector<Value> sources;
  /// In a Cell's order, each with a product for each source. A gate that has no effect on this step is absent.
  std::vector<std::optional<GateSum>> gates;
  Row candidate_recurrent_bias;  ///< A GRU's bias behind the reset gate.

  Value previous_h;  ///< A GRU's. Which source it is in other cells shows only across steps.
  Value previous_c;
  Value h;  ///< Each of these is the whole of a tensor.
  Value c;
};

/// The step whose output is the result of this Map, if there is one.
std::optional<Step> step_ending_in(const Links& links, const Node& node);

}  // namespace recurra::cells
