#pragma once

#include <string_view>

#include "import/onnx/call.hpp"

namespace recurra::onnx {

constexpr std::string_view kConvolutionAttributes =
    "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations group kernel_shape pads strides";

/// Conv under the call's attributes, for operands in ONNX's layout.
Value convolve(const Call& call, const Value& x, const Value& weights, const Value& bias);

}  // namespace recurra::onnx
