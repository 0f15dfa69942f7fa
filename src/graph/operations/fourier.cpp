#include "graph/operations/fourier.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "graph/operations/elementwise.hpp"
#include "graph/operations/tables.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra {
namespace {

/// [rows, columns, parts, 2]: the real matrices that multiply by exp(sign * 2 pi i * row * column / length).
Value rotations(Builder& builder, const Dims& shape, std::int64_t length, double sign) {
  std::vector<float> table;
  table.reserve(table_size(shape));
  std::vector<std::pair<float, float>> circle(table_size({length}));
  for (std::int64_t step = 0; step < length; ++step) {
    const double angle = sign * 2 * std::numbers::pi * static_cast<double>(step) / static_cast<double>(length);
    circle[step] = {static_cast<float>(std::cos(angle)), 2 * step == length ? 0 : static_cast<float>(std::sin(angle))};
  }
  for (std::int64_t row = 0; row < shape[0]; ++row) {
    for (std::int64_t column = 0; column < shape[1]; ++column) {
      const auto [cosine, sine] = circle[row * column % length];
      table.insert(table.end(), {cosine, sine});
      if (shape[2] == 2) table.insert(table.end(), {-sine, cosine});
    }
  }
  return builder.floats(table, shape);
}

/// The divisor nearest below the square root.
std::int64_t balanced_factor(std::int64_t length) {
  auto factor = static_cast<std::int64_t>(std::sqrt(static_cast<double>(length)));
  while (length % factor != 0) --factor;
  return factor;
}

/// The first `bins` of x [..., samples, parts], whose missing samples are zeros.
Value transform(Builder& builder, const Value& x, std::int64_t length, std::int64_t bins, double sign) {
  constexpr std::int64_t kLongestMatrix = 512;
  const std::int64_t samples = x.shape()[x.rank() - 2];
  const std::int64_t inner = length > kLongestMatrix ? balanced_factor(length) : 1;
  if (inner == 1) {
    return builder.contract(x, move_axis(rotations(builder, {samples, bins, x.shape().back(), 2}, length, sign), 2, 1),
                            0, 2);
  }

  // Cooley and Tukey: with sample = a * inner + b and bin = p + outer * q, sum over a, rotate by b * p, sum over b.
  const std::int64_t outer = length / inner;
  Dims after(x.rank());
  after[x.rank() - 2] = length - samples;
  const Value grid = split_axis(builder.pad(x, Dims(x.rank()), after, {}), -2, {outer, inner});
  const Value columns = transform(builder, move_axis(grid, -3, -2), outer, outer, sign);
  const Value leading = move_axis(move_axis(columns, -2, 0), -2, 0);
  const Value rotated = builder.contract(leading, rotations(builder, {inner, outer, 2, 2}, length, sign), 2, 1);
  const Value rows = transform(builder, move_axis(rotated, 0, -2), inner, inner, sign);
  Dims shape = x.shape();
  shape[x.rank() - 2] = length;
  shape.back() = 2;
  return slice(builder.reshape(move_axis(rows, 0, -2), shape), -2, 0, bins);
}

}  // namespace

Value fourier_transform(Builder& builder, const Value& x, std::int64_t axis, std::int64_t length, bool inverse,
                        bool one_sided) {
  if (normalize_axis(axis, x.rank()) == x.rank() - 1 || x.shape().back() < 1 || x.shape().back() > 2 || length < 1) {
    fail(
        "expected a last axis of size 1 or 2, another to transform and a positive length, got shape {}, axis {} and {}",
        to_string(x.shape()), axis, length);
  }
  const std::int64_t half = static_cast<std::int64_t>(table_size({length})) / 2 + 1;
  const bool to_real = inverse && one_sided;
  Value signal = move_axis(x, axis, -2);
  const std::int64_t samples = std::min(signal.shape()[x.rank() - 2], to_real ? half : length);
  signal = slice(std::move(signal), -2, 0, samples);
  if (to_real) {
    // Each bin but the first and the middle one also stands for its conjugate.
    std::vector<float> counts(samples);
    for (std::int64_t bin = 0; bin < samples; ++bin) counts[bin] = bin == 0 || 2 * bin == length ? 1 : 2;
    signal = multiply(builder, signal, builder.floats(counts, {samples, 1}));
  }

  Value result = transform(builder, signal, length, one_sided && !inverse ? half : length, inverse ? 1 : -1);
  if (to_real) result = slice(std::move(result), -1, 0, 1);
  if (inverse) result = divide(builder, result, static_cast<double>(length));
  result.type = x.type;
  return move_axis(std::move(result), -2, axis);
}

}  // namespace recurra
