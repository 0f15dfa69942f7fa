#pragma once

#include <memory>
#include <vector>

#include "cpu/step.hpp"

// A product whose result would not fit in the cache, and which only a reduction reads, as in pooling after a
// convolution. The two take turns on strips of it, and the whole never exists.

namespace recurra::cpu {

struct StripPair {
  int product = 0;  ///< Positions of nodes.
  int reduction = 0;
  int product_axis = 0;        ///< A row axis, and the outermost of the result in memory.
  int reduction_axis = 0;      ///< The kept axis that steps along it.
  std::int64_t first_row = 0;  ///< Position k of that axis reads rows first_row + k * row_step on,
  std::int64_t row_step = 0;
  std::int64_t window_rows = 0;  ///< and this many.
  std::int64_t positions = 0;    ///< In one strip.
};

/// In the order of their products.
std::vector<StripPair> find_strip_pairs(const Graph& graph, const StepOptions& options);

/// The steps of the product and of the reduction. The second does all the work.
std::pair<std::unique_ptr<Step>, std::unique_ptr<Step>> make_strip_steps(const Graph& graph, const StripPair& pair,
                                                                         const StepOptions& options);

}  // namespace recurra::cpu
