#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/graph.hpp"

namespace recurra::gpu {

/// The axes that a node's work runs over, numbered with the free ones first. Parts of a node along a free axis are
/// independent. Along a folded one (summed, sorted or accumulated) they are not. Copy and Recurrence have none.
class NodeAxes {
 public:
  explicit NodeAxes(const Node& node);

  int free() const { return free_; }
  int count() const { return free_ + folded_; }
  /// The inputs, then the outputs. A Scatter's output is its target, and indexed axes are left out.
  const std::vector<Value>& operands() const { return operands_; }
  /// Which of the operand's axes this is, or -1.
  int position(std::size_t operand, int axis) const;
  std::int64_t size(int axis) const;
  /// The node over each half of an axis.
  std::array<Node, 2> halves(int axis) const;

 private:
  Node part(int axis, std::int64_t start, std::int64_t count) const;

  const Node& node_;
  std::vector<Value> operands_;
  int free_ = 0;
  int folded_ = 0;
};

}  // namespace recurra::gpu
