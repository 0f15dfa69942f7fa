#include "cpu/parallel_copy.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/platform/processor.hpp"
#include "cpu/platform/thread_pool.hpp"

namespace recurra::cpu {

void parallel_copy(void* destination, const void* source, std::size_t bytes) {
  constexpr std::size_t kPiece = std::size_t{128} * 1024;
  constexpr std::size_t kPiecesPerThread = 2;
  constexpr std::size_t kUsefulThreads = 16;  // More add no memory bandwidth.
  if (bytes < 2 * kPiecesPerThread * kPiece) {
    if (bytes > 0) std::memcpy(destination, source, bytes);
    return;
  }
  static const auto cores = static_cast<std::size_t>(usable_cores());
  const std::size_t pieces = (bytes + kPiece - 1) / kPiece;
  const Teamwork work = {.tasks = static_cast<std::int64_t>(pieces),
                         .members = static_cast<int>(std::min({pieces / kPiecesPerThread, cores, kUsefulThreads}))};
  run_teamwork(work, [&](std::int64_t piece, int /*member*/) {
    const std::size_t first = piece * kPiece;
    std::memcpy(static_cast<std::byte*>(destination) + first, static_cast<const std::byte*>(source) + first,
                std::min(kPiece, bytes - first));
  });
}

}  // namespace recurra::cpu
