#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace recurra::gpu {

enum class Counter : std::uint8_t {
  KernelsCompiled,     // From source.
  KernelsLoaded,       // From the disk cache.
  Submissions,         // Of recordings.
  DeviceBytes,         // Held now, in buffers and images of every kind.
  ValidationMessages,  // From Vulkan's validation layer.
};

void add_to_counter(Counter counter, std::int64_t amount = 1);

/// Totals for the process, for tests and diagnosis: "kernels_compiled", "kernels_loaded" and so on.
std::map<std::string, std::int64_t> counters();

}  // namespace recurra::gpu
