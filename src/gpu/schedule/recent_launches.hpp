#pragma once

#include <deque>
#include <vector>

#include "gpu/schedule/plan.hpp"

namespace recurra::gpu {

/// Makes steps of launches. One that differs from a recent one only in its arguments, its grid and where its views
/// start shares that one's description, so that the thousands of a stepwise recurrence cost little time or memory.
class RecentLaunches {
 public:
  explicit RecentLaunches(Plan& plan) : plan_(plan) {}

  /// Adds the launch to the plan's unless it can share.
  Step step_of(Launch launch);

 private:
  struct Entry {
    int launch = 0;
    std::vector<TensorId> tensors;  ///< Of its operands.
    Dims offsets;
  };

  bool can_move(const std::vector<Operand>& operands, const Entry& from, const Entry& to) const;

  Plan& plan_;
  std::deque<Entry> entries_;  ///< The latest first.
};

}  // namespace recurra::gpu
