#pragma once

#include <cstdint>

#include "graph/builder.hpp"

// `scale` and `zero_point` broadcast to x: see along_axis(). An absent zero point is zero.

namespace recurra {

/// Where halves go: ONNX rounds to even, TFLite away from zero.
enum class Rounding : std::uint8_t { ToEven, AwayFromZero };

/// round(x / scale) + zero_point, saturated to the integer `type`.
Value quantize(Builder& builder, const Value& x, const Value& scale, const Value& zero_point, DataType type,
               Rounding rounding = Rounding::ToEven);
/// (x - zero_point) * scale, in the type of `scale`.
Value dequantize(Builder& builder, const Value& x, const Value& scale, const Value& zero_point);

}  // namespace recurra
