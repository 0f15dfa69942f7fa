#include "graph/operations/quantization.hpp"

#include "graph/builder/types.hpp"
#include "graph/operations/elementwise.hpp"

namespace recurra {

Value quantize(Builder& builder, const Value& x, const Value& scale, const Value& zero_point, DataType type,
               Rounding rounding) {
  const auto as_float = [&](const Value& value) { return builder.cast(value, DataType::Float32); };
  const Value steps = divide(builder, as_float(x), as_float(scale));
  Value level = rounding == Rounding::ToEven ? builder.apply(ScalarOp::RoundEven, steps) : round_away(builder, steps);
  if (zero_point) level = add(builder, level, as_float(zero_point));
  if (type != DataType::Int32 && type != DataType::Int64) {
    const auto bound = [&](std::int64_t value) {
      return builder.scalar(DataType::Float32, static_cast<double>(value));
    };
    level = clip(builder, level, bound(range_of(type).lowest), bound(range_of(type).highest));
  }
  // The level is in range, so a narrow type needs none of the wrapping that a cast to it would add.
  Value result = builder.cast(level, element_of(type) == Element::I32 ? DataType::Int32 : type);
  result.type = type;
  return result;
}

Value dequantize(Builder& builder, const Value& x, const Value& scale, const Value& zero_point) {
  Value steps = builder.cast(x, DataType::Float32);
  if (zero_point) steps = subtract(builder, steps, builder.cast(zero_point, DataType::Float32));
  Value result = multiply(builder, steps, scale);
  result.type = scale.type;
  return result;
}

}  // namespace recurra
