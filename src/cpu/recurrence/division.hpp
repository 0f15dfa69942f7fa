#pragma once

#include "cpu/step.hpp"

namespace recurra::cpu {

/// How a recurrence is shared among threads: tiles of the batch never wait for each other, directions wait at the end
/// of each layer, and hidden units at the end of each step. The product of the three is the number of threads.
struct Division {
  std::int64_t tile_rows = 1;
  int tile_threads = 1;
  int direction_threads = 1;
  int unit_threads = 1;
  double microseconds = 0;  ///< The estimate for the whole recurrence.

  int threads() const { return tile_threads * direction_threads * unit_threads; }
};

/// The division with the least estimated time.
Division divide_recurrence(const Recurrence& stack, std::int64_t steps, std::int64_t batch, const StepOptions& options);

}  // namespace recurra::cpu
