#pragma once

#include <cstdint>

#include "gpu/vulkan/api.hpp"

namespace recurra::gpu::vulkan {

struct Instance : InstanceFunctions {
  VkInstance handle = nullptr;
  std::uint32_t version = 0;
  bool validates = false;
};

/// Null without a loader and a driver for Vulkan 1.1. The instance lasts as long as the process.
/// RECURRA_VULKAN_VALIDATION=1 adds the validation layer, synchronisation checks included, and fails without it.
const Instance* create_instance();

/// Throws what the validation layer has reported since the last call, if anything.
void throw_validation_messages();

}  // namespace recurra::gpu::vulkan
