#pragma once

#include <cstdint>
#include <span>

#include "graph/operations/window.hpp"

// Values are channels-last, [batch, spatial..., channels], with a Window for each spatial axis whose size is that of
// the weights. move_axis() brings channels-first values here and back at no cost. `bias` is [outputs], or absent.

namespace recurra {

/// `weights` is [outputs, taps..., channels / groups].
Value convolution(Builder& builder, const Value& x, const Value& weights, const Value& bias,
                  std::span<const Window> windows, std::int64_t groups = 1);

/// `weights` is [channels, taps..., outputs / groups]. An axis becomes (length - 1) * stride + span - before - after
/// long: padding crops, and negative padding (ONNX's output_padding) extends.
Value transposed_convolution(Builder& builder, const Value& x, const Value& weights, const Value& bias,
                             std::span<const Window> windows, std::int64_t groups = 1);

}  // namespace recurra
