#pragma once

#include <cstdint>
#include <vector>

#include "gpu/device/device.hpp"

namespace recurra::gpu::vulkan {

/// Compiles GLSL to the newest SPIR-V that a Vulkan version, 1.1 to 1.3, accepts. Thread-safe.
std::vector<std::uint32_t> compile_to_spirv(const KernelSource& source, std::uint32_t vulkan_version);

}  // namespace recurra::gpu::vulkan
