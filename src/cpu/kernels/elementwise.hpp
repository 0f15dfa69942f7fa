#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "graph/expression.hpp"

namespace recurra::cpu {

/// The widest vector of any target.
constexpr std::int64_t kMaxLanes = 16;

/// Where a block of rows and columns lies: at an offset from one of a table of pointers. All sizes are bytes.
struct Place {
  std::int64_t pointer = 0;
  std::int64_t offset = 0;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;

  std::byte* start(std::byte* const* pointers) const { return pointers[pointer] + offset; }
};

/// The result, then the arguments.
using Places = std::array<Place, 5>;

/// One operation over a block.
using Routine = void (*)(const Places& places, std::byte* const* pointers, std::int64_t rows, std::int64_t columns);

/// Pairs of operations that run as one.
enum class Compound : std::uint8_t {
  MulAdd,      // a * b + c, rounded twice.
  SelectLess,  // a < b ? c : d
};

/// Vector routines need adjacent columns. An argument may instead have strides of zero and kMaxLanes equal elements.
struct ElementwiseKernels {
  /// Null if there is none. `argument` is the type of the last argument.
  Routine (*find)(ScalarOp op, Element result, Element argument);
  Routine (*find_compound)(Compound compound);
};
const ElementwiseKernels& elementwise_kernels();

/// The best copy between places of these strides, whatever they are.
Routine find_copy(Element element, const Place& to, const Place& from);

}  // namespace recurra::cpu
