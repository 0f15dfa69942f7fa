#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace recurra::cpu {

enum class WeightFormat : std::uint8_t { Float, Fixed24, Half, Int8 };
constexpr std::int64_t byte_size(WeightFormat format) { return 4 - static_cast<int>(format); }
/// Fixed24 holds values up to this magnitude, to the nearest 256.
constexpr float kLargestFixed24 = 0x1.fffp30F;

/// The most rows that a product keeps in registers.
constexpr std::int64_t kTileRows = 6;

/// The left side of a product. Element (row, k) is start[rows[row] + depths[k]], so windows need no copy.
struct LeftMatrix {
  const float* start = nullptr;
  const std::int64_t* rows = nullptr;
  const std::int64_t* depths = nullptr;
  // Of each row, for a crossed product.
  const float* factors = nullptr;
  const float* excesses = nullptr;
};

/// The right side, in panels of two vectors of columns. Strides are in bytes.
struct RightMatrix {
  const std::byte* start = nullptr;
  std::int64_t panel_stride = 0;
  std::int64_t depth_stride = 0;
  const float* scales = nullptr;    ///< Of each column, for the narrow formats.
  const float* excesses = nullptr;  ///< Of each column, for a crossed product.
};

/// out = a * b + addend, in whole vectors of columns.
struct Product {
  LeftMatrix a;
  RightMatrix b;
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t vectors = 0;
  const float* addend = nullptr;  ///< May be absent.
  std::int64_t addend_stride = 0;
  float* out = nullptr;
  std::int64_t out_stride = 0;
  /// Starts from the last columns, which are still in the cache if the product before ended with them.
  bool backwards = false;
};
using ProductRoutine = void (*)(const Product& product);

struct ProductKernels {
  const char* target;  ///< "AVX2".
  std::int64_t lanes;
  std::array<ProductRoutine, 4> multiply;  ///< By WeightFormat.
  /// Rounds whole pairs of vectors to the nearest values of a format.
  void (*narrow)(WeightFormat format, const float* from, std::byte* to, std::int64_t count);
};
const ProductKernels& product_kernels();

}  // namespace recurra::cpu
