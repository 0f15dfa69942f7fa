#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace recurra {

constexpr std::int64_t kHugePage = 2 << 20;

/// Huge pages fault far less often, and spare the address cache when weights stream through. `memory` starts on one.
void prefer_huge_pages(std::byte* memory, std::int64_t bytes);

/// For memory that is about to be written in full: has the system map it in one go, not fault it in page by page.
void map_pages(std::byte* memory, std::int64_t bytes);

/// For a model's file or weights: part of a huge page, which is mapped in the time of a hundred small ones, and is
/// freed with its last part. It starts on a cache line and is uninitialised. Null if `bytes` is a huge page or more, or
/// would leave one nearly empty, and sometimes if another thread is in here.
std::shared_ptr<std::byte[]> share_huge_page(std::int64_t bytes);

}  // namespace recurra
