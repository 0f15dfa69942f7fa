#include "graph/pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace recurra {

void map_pages([[maybe_unused]] std::byte* memory, [[maybe_unused]] std::int64_t bytes) {
#ifdef MADV_POPULATE_WRITE
  static const std::int64_t page = sysconf(_SC_PAGESIZE);
  const auto skipped = static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(memory) % page);
  if (bytes >= 8 * page) madvise(memory + skipped, bytes - skipped, MADV_POPULATE_WRITE);
#endif
}

}  // namespace recurra
