#include "graph/pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <mutex>

#include "graph/view.hpp"

namespace recurra {
namespace {

/// The huge page that is being handed out.
struct OpenPage {
  std::mutex mutex;
  std::weak_ptr<std::byte[]> page;
  std::int64_t used = 0;
};

std::shared_ptr<std::byte[]> new_huge_page() {
  // Twice as many addresses are sure to hold an aligned page. The rest are never touched.
  void* mapping = mmap(nullptr, 2 * kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  std::byte* page = static_cast<std::byte*>(mapping) + -reinterpret_cast<std::uintptr_t>(mapping) % kHugePage;
  prefer_huge_pages(page, kHugePage);
  return {page, [mapping](std::byte* /*page*/) { munmap(mapping, 2 * kHugePage); }};
}

}  // namespace

void prefer_huge_pages([[maybe_unused]] std::byte* memory, [[maybe_unused]] std::int64_t bytes) {
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

void map_pages([[maybe_unused]] std::byte* memory, [[maybe_unused]] std::int64_t bytes) {
#ifdef MADV_POPULATE_WRITE
  static const std::int64_t page = sysconf(_SC_PAGESIZE);
  const auto skipped = static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(memory) % page);
  if (bytes >= 8 * page) madvise(memory + skipped, bytes - skipped, MADV_POPULATE_WRITE);
#endif
}

std::shared_ptr<std::byte[]> share_huge_page(std::int64_t bytes) {
  constexpr std::int64_t kAlignment = 64;
  // Smaller parts fit into the heap's gaps, and should not keep a page alive.
  constexpr std::int64_t kLeastPart = kHugePage / 128;
  // A file is followed by as much again of packed weights, and a matrix by more like it.
  constexpr std::int64_t kLeastFirstPart = kHugePage / 8;
  if (bytes < kLeastPart || bytes >= kHugePage) return nullptr;
  static OpenPage open;
  // Waiting could last for ever in a forked process, and small pages will do.
  const std::unique_lock lock(open.mutex, std::try_to_lock);
  if (!lock) return nullptr;
  std::shared_ptr<std::byte[]> page = open.page.lock();
  if (!page || open.used + bytes > kHugePage) {
    page = bytes < kLeastFirstPart ? nullptr : new_huge_page();
    if (!page) return nullptr;
    open.page = page;
    open.used = 0;
  }
  std::byte* part = page.get() + open.used;
  open.used += round_up(bytes, kAlignment);
  return {page, part};
}

}  // namespace recurra
