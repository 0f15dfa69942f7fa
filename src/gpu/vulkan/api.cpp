#include "gpu/vulkan/api.hpp"

#include "gpu/device/driver.hpp"
#include "graph/text.hpp"

namespace recurra::gpu::vulkan {

#define RECURRA_VULKAN_LOAD(name) functions.name = reinterpret_cast<PFN_##name>(look_up(owner, #name));

InstanceFunctions load_functions(PFN_vkGetInstanceProcAddr look_up, VkInstance instance) {
  VkInstance owner = instance;
  InstanceFunctions functions{look_up};
  RECURRA_VULKAN_INSTANCE_FUNCTIONS(RECURRA_VULKAN_LOAD)
  return functions;
}

DeviceFunctions load_functions(PFN_vkGetDeviceProcAddr look_up, VkDevice device) {
  VkDevice owner = device;
  DeviceFunctions functions;
  RECURRA_VULKAN_DEVICE_FUNCTIONS(RECURRA_VULKAN_LOAD)
  return functions;
}

#undef RECURRA_VULKAN_LOAD

void fail_with(VkResult result, std::string_view action) {
  switch (result) {
    case VK_ERROR_DEVICE_LOST:
      throw DeviceLost(text("Vulkan could not {}: VK_ERROR_DEVICE_LOST", action));
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      fail("out of memory on the GPU: Vulkan could not {}", action);
    case VK_ERROR_OUT_OF_HOST_MEMORY:
      fail("out of memory on the host: Vulkan could not {}", action);
    default:
      fail("Vulkan could not {}: VkResult {}", action, static_cast<int>(result));
  }
}

}  // namespace recurra::gpu::vulkan
