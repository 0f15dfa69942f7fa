#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "gpu/recurrence/layout.hpp"
#include "gpu/recurrence/stepwise.hpp"

namespace recurra::gpu {

/// One way to run a group of cells.
struct Strategy {
  std::variant<Layout, StepwisePlan> plan;
  double class_us = 0;  ///< The estimate for a typical length of the group's size class.

  std::string_view name() const;
  bool waits() const;
  std::vector<std::pair<std::string, int>> parameters() const;
  double estimate_us(const CellGroup& group, const Target& target) const;
  void run(const Segment& segment, Workspace& workspace) const;
};

/// Why only the stepwise strategy can run a cell over `steps`. Empty if others can.
std::string_view why_only_stepwise(const Cell& cell, std::int64_t steps);

/// The most promising strategies, best first. They are the same for all lengths of one size class.
std::shared_ptr<const std::vector<Strategy>> strategies_for(const CellGroup& group, const Target& target);

}  // namespace recurra::gpu
