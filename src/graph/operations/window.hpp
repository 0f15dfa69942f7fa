#pragma once

#include <cstdint>
#include <span>

#include "graph/builder.hpp"

namespace recurra {

/// How a convolution or a pool slides along one spatial axis.
struct Window {
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t before = 0;  ///< Padding.
  std::int64_t after = 0;

  /// From the first tap to the last.
  std::int64_t span() const { return (size - 1) * dilation + 1; }
  /// Fails unless size, stride and dilation are positive and all five are of a sane size.
  void check() const;
  /// How many places the window takes on an axis of `length`. With `ceil_mode`, a last one may overhang the padding,
  /// so long as it starts before the padding at the end.
  std::int64_t positions(std::int64_t length, bool ceil_mode = false) const;
  /// Sets the padding that gives ceil(length / stride) positions. An odd unit goes after, unless `odd_before`.
  void pad_same(std::int64_t length, bool odd_before = false);
};

/// x [batch, spatial..., channels] as [batch, positions..., taps..., channels], over a copy padded with `fill`.
Value sliding_windows(Builder& builder, const Value& x, std::span<const Window> windows, const Value& fill,
                      bool ceil_mode = false);

}  // namespace recurra
