#pragma once

#include <optional>
#include <vector>

#include "passes/cells/arithmetic.hpp"

namespace recurra::cells {

/// A number for each hidden unit.
using Row = std::vector<float>;

struct ScaledProduct : Product {
  Row scale;
};

/// A gate's sum in one form, however its additions and scalings were arranged.
struct GateSum {
  std::vector<ScaledProduct> products;
  Row bias;
  Row peephole;  ///< What multiplies the cell state.
  /// A term that is a reset gate times another sum, as in a GRU's candidate. Absent without one.
  Value reset;
  Quantity behind_reset;
};

/// Reads `scale * quantity + shift` as a sum, or gives nothing if it has any other kind of term.
/// `state` is the cell state that a peephole may see, or absent.
std::optional<GateSum> gate_sum_of(const Links& links, const Quantity& quantity, std::int64_t width, float scale = 1,
                                   float shift = 0, const Value& state = {});

}  // namespace recurra::cells
