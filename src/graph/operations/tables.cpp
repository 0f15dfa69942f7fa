#include "graph/operations/tables.hpp"

#include "graph/text.hpp"

namespace recurra {

std::size_t table_size(const Dims& shape) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  // The fuzzer would report a table of the usual limit as a lack of memory or a hang.
  constexpr std::int64_t kMostEntries = std::int64_t{1} << 18;
#else
  constexpr std::int64_t kMostEntries = std::int64_t{1} << 27;
#endif
  const std::int64_t count = element_count(shape);
  if (count > kMostEntries)
    fail("a table of shape {} is too large: the limit is {} entries", to_string(shape), kMostEntries);
  return count;
}

}  // namespace recurra
