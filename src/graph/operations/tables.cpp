#include "graph/operations/tables.hpp"

#include "graph/text.hpp"

namespace recurra {

std::size_t table_size(const Dims& shape) {
  constexpr std::int64_t kMostEntries = std::int64_t{1} << 27;
  const std::int64_t count = element_count(shape);
  if (count > kMostEntries)
    fail("a table of shape {} is too large: the limit is {} entries", to_string(shape), kMostEntries);
  return count;
}

}  // namespace recurra
