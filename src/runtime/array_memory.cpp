#include "runtime/array_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "graph/text.hpp"
#include "runtime/fork_safe_mutex.hpp"

namespace recurra {
namespace {

constexpr std::size_t kLargeBytes = std::size_t{1} << 20;
constexpr std::size_t kSpareBlocks = 4;
/// Outputs change size from call to call when streams come and go.
constexpr std::size_t kMostExcessBytes = std::size_t{16} << 20;

struct Block {
  void* memory = nullptr;
  std::size_t bytes = 0;
};

class SpareBlocks {
 public:
  /// Never destroyed: arrays may outlive static objects.
  static SpareBlocks& instance() {
    static auto* const spare = new SpareBlocks;
    return *spare;
  }

  Block take(std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    // The difference wraps round for a block that is too small.
    const auto excess = [&](const Block& block) { return block.bytes - bytes; };
    const auto closest = std::ranges::min_element(blocks_, {}, excess);
    return excess(*closest) <= kMostExcessBytes ? std::exchange(*closest, {}) : Block{};
  }

  void keep(Block block) {
    {
      const std::lock_guard lock(mutex_);
      const auto vacant = std::ranges::find(blocks_, nullptr, &Block::memory);
      std::swap(block, vacant != blocks_.end() ? *vacant : blocks_[evictions_++ % kSpareBlocks]);
    }
    unmap(block);
  }

  void clear() {
    std::unique_lock lock(mutex_);
    const auto blocks = std::exchange(blocks_, {});
    lock.unlock();
    std::ranges::for_each(blocks, unmap);
  }

 private:
  static void unmap(const Block& block) {
    if (block.memory != nullptr) munmap(block.memory, block.bytes);
  }

  ForkSafeMutex mutex_;
  std::array<Block, kSpareBlocks> blocks_;
  std::size_t evictions_ = 0;
};

Block allocate_large(std::size_t bytes) {
  if (const Block spare = SpareBlocks::instance().take(bytes); spare.memory != nullptr) return spare;
  // Sizes have changed, so the kept blocks would only add to the peak.
  release_spare_array_memory();
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return {};
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return {memory, bytes};
}

}  // namespace

std::shared_ptr<void> allocate_array_memory(std::size_t bytes) {
  const Block block = bytes < kLargeBytes ? Block{std::malloc(std::max<std::size_t>(bytes, 1))} : allocate_large(bytes);
  if (block.memory == nullptr) fail("out of memory: cannot allocate an array of {} bytes", bytes);
  if (bytes < kLargeBytes) return {block.memory, std::free};
  return {block.memory, [block](void* /*memory*/) { SpareBlocks::instance().keep(block); }};
}

void release_spare_array_memory() { SpareBlocks::instance().clear(); }

}  // namespace recurra
