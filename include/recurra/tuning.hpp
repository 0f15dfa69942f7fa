#pragma once

#include <functional>
#include <string>

#include "recurra/export.h"

namespace recurra {

/// Where the tuning of one plan stands. A problem is a node, or the plan's choice of storage.
struct TuningProgress {
  int done = 0;  ///< Problems finished, this one included.
  int total = 0;
  std::string problem;    ///< "matmul [8, 64] x [64, 32] -> [8, 32]"
  std::string winner;     ///< The kernel and its parameters. Empty if no candidate passed its check.
  int timed = 0;          ///< Candidates that passed their check and were timed.
  int rejected = 0;       ///< Candidates that gave a wrong result, stalled or did not compile.
  double untuned_us = 0;  ///< The time of what the estimates would have chosen.
  double tuned_us = 0;
};

/// Sets the process's listener, which is called on the compiling thread after each problem that had to be timed.
/// An empty one removes it. It may throw to abandon the call; winners found so far are kept.
RECURRA_API void set_tuning_listener(std::function<void(const TuningProgress&)> listener);

}  // namespace recurra
