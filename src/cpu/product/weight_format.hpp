#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cpu/kernels/product.hpp"
#include "recurra/types.hpp"

namespace recurra::cpu {

/// One column of weights: element k is start[depths[k]]. Without a start it is all zeros.
struct WeightColumn {
  const float* start = nullptr;
  const std::int64_t* depths = nullptr;
};

/// A weight is its stored value times its column's scale. Float has no scales.
struct WeightEncoding {
  WeightFormat format = WeightFormat::Float;
  std::vector<float> scales;
};

/// The narrowest format that loses nothing, or nothing more than `precision` allows. Weights that came from an int8
/// or fp16 file are recognised by their values, so they are no larger here than they were there.
WeightEncoding choose_encoding(std::span<const WeightColumn> columns, std::int64_t depth, Precision precision);

}  // namespace recurra::cpu
