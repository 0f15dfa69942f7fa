#include "graph/operations/normalization.hpp"

#include "graph/operations/elementwise.hpp"
#include "graph/operations/reductions.hpp"
#include "graph/views.hpp"

namespace recurra {
namespace {

Value inverse_root_mean_square(Builder& builder, const Value& x, const Dims& axes, double epsilon) {
  return reciprocal_sqrt(builder, add(builder, mean(builder, square(builder, x), axes, true), epsilon));
}

}  // namespace

Normalized normalize(Builder& builder, const Value& x, const Dims& axes, double epsilon) {
  const Value centre = mean(builder, x, axes, true);
  const Value centred = subtract(builder, x, centre);
  const Value inverse_deviation = inverse_root_mean_square(builder, centred, axes, epsilon);
  return {multiply(builder, centred, inverse_deviation), centre, inverse_deviation};
}

Value rms_normalize(Builder& builder, const Value& x, const Dims& axes, double epsilon) {
  return multiply(builder, x, inverse_root_mean_square(builder, x, axes, epsilon));
}

Value scale_and_shift(Builder& builder, const Value& x, const Value& scale, const Value& bias) {
  const Value scaled = scale ? multiply(builder, x, scale) : x;
  return bias ? add(builder, scaled, bias) : scaled;
}

Value local_response_normalize(Builder& builder, const Value& x, std::int64_t axis, std::int64_t before,
                               std::int64_t after, double bias, double alpha, double beta) {
  const int index = normalize_axis(axis, x.rank());
  if (x.count() == 0) return x;
  Dims behind(x.rank());
  Dims ahead(x.rank());
  behind[index] = std::min(before, x.shape()[index] - 1);
  ahead[index] = std::min(after, x.shape()[index] - 1);
  const Value squares = builder.pad(square(builder, x), behind, ahead, {});
  const Value sum = builder.reduce(Reduction::Sum, windows(squares, index, behind[index] + ahead[index] + 1, 1), {-1});
  return divide(builder, x, power(builder, add(builder, multiply(builder, sum, alpha), bias), beta));
}

}  // namespace recurra
