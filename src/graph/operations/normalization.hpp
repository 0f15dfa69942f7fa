#pragma once

#include <cstdint>

#include "graph/builder.hpp"

namespace recurra {

/// The statistics keep the reduced axes, with size 1.
struct Normalized {
  Value value;  ///< (x - mean) * inverse_deviation
  Value mean;
  Value inverse_deviation;  ///< 1 / sqrt(variance + epsilon)
};

/// The core of layer, instance and group normalisation.
Normalized normalize(Builder& builder, const Value& x, const Dims& axes, double epsilon);
/// x / sqrt(mean(x * x) + epsilon).
Value rms_normalize(Builder& builder, const Value& x, const Dims& axes, double epsilon);
/// x * scale + bias, with broadcasting. Either may be absent.
Value scale_and_shift(Builder& builder, const Value& x, const Value& scale, const Value& bias);
/// x / (bias + alpha * s) ^ beta, where s sums the squares from `before` behind to `after` ahead along `axis`.
Value local_response_normalize(Builder& builder, const Value& x, std::int64_t axis, std::int64_t before,
                               std::int64_t after, double bias, double alpha, double beta);

}  // namespace recurra
