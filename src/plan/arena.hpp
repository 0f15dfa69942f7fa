#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/graph.hpp"

namespace recurra {

/// Memory that is needed from one step of a plan to another, both included.
struct Lifetime {
  std::int64_t bytes = 0;
  int first = 0;
  int last = 0;
};

struct Placement {
  int block = 0;
  std::int64_t offset = 0;
};

struct ArenaLayout {
  std::vector<Placement> placements;  ///< One for each lifetime.
  std::vector<std::int64_t> block_bytes;
};

/// One for each tensor, with nodes as the steps. All but the Temporary tensors in use have zero bytes.
std::vector<Lifetime> tensor_lifetimes(const Graph& graph);

/// Lets lifetimes that do not overlap share memory. A block exceeds `block_limit` only to hold a single larger one.
ArenaLayout lay_out_arena(std::span<const Lifetime> lifetimes, std::int64_t alignment, std::int64_t block_limit);

}  // namespace recurra
