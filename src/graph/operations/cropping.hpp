#pragma once

#include "graph/graph.hpp"

namespace recurra {

/// What is left of a value, and the padding that is still to add.
struct Padding {
  Value kept;
  Dims before;
  Dims after;
};

/// Applies the negative amounts of a padding. Fails if an axis would have less than nothing left.
Padding crop_first(const Value& x, const Dims& before, const Dims& after);

}  // namespace recurra
