#pragma once

#include <cstdint>
#include <span>

#include "graph/builder.hpp"

// Resizing goes an axis at a time. The importer says where each output element lies on the input's axis, whose
// elements are at 0, 1, 2, ... Taps beyond an end take the element at that end.

namespace recurra {

/// Output k is input positions[k]. The importer has rounded them by its own rule.
Value resize_nearest(Builder& builder, const Value& x, std::int64_t axis, Dims positions);

struct Interpolation {
  bool cubic = false;  ///< Else linear.
  double cubic_coefficient = -0.75;
  /// Above 1, the filter is this much wider and its weights are scaled to sum to 1: antialiasing.
  double stretch = 1;
  /// Taps beyond an end get no weight, and the others are scaled to sum to 1.
  bool exclude_outside = false;
};

/// x must be a float.
Value interpolate(Builder& builder, const Value& x, std::int64_t axis, std::span<const double> coordinates,
                  const Interpolation& interpolation);

}  // namespace recurra
