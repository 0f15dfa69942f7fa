#pragma once

#include <cstddef>
#include <cstdint>

#include "graph/primitives.hpp"

namespace recurra::cpu {

constexpr bool finds_position(Reduction reduction) {
  return reduction == Reduction::ArgMax || reduction == Reduction::ArgMin;
}

/// Writes `count` times what a reduction of nothing gives.
void fill_identity(Reduction reduction, Element element, std::byte* totals, std::int64_t count);

/// Folds each row of a tile into its total: for integers, and for the reductions that find a position.
struct ScalarFold {
  const std::byte* tile = nullptr;
  std::int64_t width = 0;  ///< The distance between rows.
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t first_position = 0;  ///< Of column zero, among all that is reduced.
  std::byte* totals = nullptr;
  std::int64_t* positions = nullptr;
};
using ScalarFoldRoutine = void (*)(const ScalarFold& fold);
ScalarFoldRoutine find_scalar_fold(Reduction reduction, Element element);

}  // namespace recurra::cpu
