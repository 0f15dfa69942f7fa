#include "graph/primitives.hpp"

#include <iterator>

namespace recurra {

std::string_view primitive_name(const Primitive& primitive) {
  static constexpr std::string_view kNames[] = {"map",     "copy", "reduce",     "matmul",    "gather",
                                                "scatter", "sort", "accumulate", "recurrence"};
  static_assert(std::size(kNames) == std::variant_size_v<Primitive>);
  return kNames[primitive.index()];
}

}  // namespace recurra
