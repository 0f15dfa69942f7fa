// The body of the Vulkan Memory Allocator, which comes as a single header.
#define VMA_IMPLEMENTATION
#include "gpu/vulkan/memory_allocator.hpp"
