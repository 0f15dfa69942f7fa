#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cpu/kernels/product.hpp"
#include "graph/constant.hpp"
#include "recurra/types.hpp"

namespace recurra::cpu {

/// Infinite or NaN if any value is.
float largest_magnitude(std::span<const float> values);

/// One column of weights: element k is start[depths[k]], or multiples[depths[k]] * step. With neither it is all zeros.
struct WeightColumn {
  const float* start = nullptr;
  const std::int64_t* depths = nullptr;
  const std::int8_t* multiples = nullptr;
  float step = 1;
  bool is_dense = false;  ///< Whether depths[k] is k.

  bool is_zero() const { return start == nullptr && multiples == nullptr; }
  float at(std::int64_t k) const { return start ? start[depths[k]] : static_cast<float>(multiples[depths[k]]) * step; }
};

/// The columns of a constant that have the same `depths`, which must outlive them.
class ColumnSource {
 public:
  ColumnSource(const Constant& constant, std::span<const std::int64_t> depths);
  /// The column from an element on. It stays in int8 if the constant is stored so, with one step all along it.
  WeightColumn at(std::int64_t element) const;

 private:
  const Constant& constant_;
  const std::int64_t* depths_;
  Extent reach_;
  bool is_dense_ = true;
};

/// A weight is its stored value times its column's scale. Float has no scales.
struct WeightEncoding {
  WeightFormat format = WeightFormat::Float;
  std::vector<float> scales;
};

/// The narrowest format that loses nothing, or nothing more than `precision` allows. Weights that came from an int8
/// or fp16 file are recognised by their values, so they are no larger here than they were there.
WeightEncoding choose_encoding(std::span<const WeightColumn> columns, std::int64_t depth, Precision precision);

/// Fixed24, if in every column it would add about as much error to a sum as fp32's own rounding does, or less than
/// fp32's precision at 1. That holds for a left side of magnitude 1 or so, and not for one with outliers.
std::optional<WeightEncoding> fixed_point_encoding(std::span<const WeightColumn> columns, std::int64_t depth);

}  // namespace recurra::cpu
