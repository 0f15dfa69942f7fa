#pragma once

#include <cstddef>
#include <cstdint>

namespace recurra {

/// For memory that is about to be written in full: has the system map it in one go, not fault it in page by page.
void map_pages(std::byte* memory, std::int64_t bytes);

}  // namespace recurra
