#pragma once

#include <span>
#include <vector>

#include "graph/operations/window.hpp"

// Values are channels-last, [batch, spatial..., channels], with a Window for each spatial axis.

namespace recurra {

Value max_pool(Builder& builder, const Value& x, std::span<const Window> windows, bool ceil_mode = false);
/// Where max_pool's results are: an Int64 coordinate in x for each spatial axis.
std::vector<Value> max_pool_coordinates(Builder& builder, const Value& x, std::span<const Window> windows,
                                        bool ceil_mode = false);
/// The divisor counts the padding only with `count_padding`, and never what `ceil_mode` adds.
Value average_pool(Builder& builder, const Value& x, std::span<const Window> windows, bool ceil_mode = false,
                   bool count_padding = false);
/// (sum of |x| ^ p) ^ (1 / p).
Value lp_pool(Builder& builder, const Value& x, std::span<const Window> windows, double p, bool ceil_mode = false);

}  // namespace recurra
