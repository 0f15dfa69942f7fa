#pragma once

#include <cstddef>

namespace recurra::cpu {

/// memcpy, on several threads when that pays. One thread cannot fill a GPU's bus.
void parallel_copy(void* destination, const void* source, std::size_t bytes);

}  // namespace recurra::cpu
