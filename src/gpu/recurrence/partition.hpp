#pragma once

#include <vector>

#include "gpu/recurrence/segment.hpp"

namespace recurra::gpu {

/// A Recurrence node's cells, in groups that run one after another.
struct Partition {
  int wavefront = 1;  ///< The most layers in a group.
  bool directions_apart = false;
  std::vector<CellGroup> groups;
};

/// The distinct ways to group a node's cells.
std::vector<Partition> partitions_of(const Node& node, const Target& target);

/// Each group's operands, with scratch for what passes between layers.
std::vector<Segment> segments_of(const Node& node, const Partition& partition, Workspace& workspace);

}  // namespace recurra::gpu
