#pragma once

#include <cstdint>

namespace recurra::gpu {

/// What gpu_counters() reports.
enum class Counter : std::uint8_t {
  KernelsCompiled,     // From source.
  KernelsLoaded,       // From the disk cache.
  Submissions,         // Of recordings.
  DeviceBytes,         // Held now, in buffers and images of every kind.
  ValidationMessages,  // From Vulkan's validation layer.
};

void add_to_counter(Counter counter, std::int64_t amount = 1);

}  // namespace recurra::gpu
