#pragma once

#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

// Vulkan's functions, looked up at run time, and the few helpers that its C interface needs.

namespace recurra::gpu::vulkan {

#define RECURRA_VULKAN_INSTANCE_FUNCTIONS(X)           \
  X(vkCreateDebugUtilsMessengerEXT)                    \
  X(vkCreateDevice)                                    \
  X(vkEnumerateDeviceExtensionProperties)              \
  X(vkEnumeratePhysicalDevices)                        \
  X(vkGetDeviceProcAddr)                               \
  X(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR) \
  X(vkGetPhysicalDeviceFeatures2)                      \
  X(vkGetPhysicalDeviceMemoryProperties)               \
  X(vkGetPhysicalDeviceProperties)                     \
  X(vkGetPhysicalDeviceProperties2)                    \
  X(vkGetPhysicalDeviceQueueFamilyProperties)

#define RECURRA_VULKAN_DEVICE_FUNCTIONS(X) \
  X(vkAllocateCommandBuffers)              \
  X(vkAllocateDescriptorSets)              \
  X(vkBeginCommandBuffer)                  \
  X(vkCmdBindDescriptorSets)               \
  X(vkCmdBindPipeline)                     \
  X(vkCmdCopyBuffer)                       \
  X(vkCmdDispatch)                         \
  X(vkCmdFillBuffer)                       \
  X(vkCmdPipelineBarrier)                  \
  X(vkCmdResetQueryPool)                   \
  X(vkCmdSetEvent)                         \
  X(vkCmdUpdateBuffer)                     \
  X(vkCmdWriteTimestamp)                   \
  X(vkCreateCommandPool)                   \
  X(vkCreateComputePipelines)              \
  X(vkCreateDescriptorPool)                \
  X(vkCreateDescriptorSetLayout)           \
  X(vkCreateEvent)                         \
  X(vkCreateFence)                         \
  X(vkCreateImageView)                     \
  X(vkCreatePipelineCache)                 \
  X(vkCreatePipelineLayout)                \
  X(vkCreateQueryPool)                     \
  X(vkCreateSampler)                       \
  X(vkCreateShaderModule)                  \
  X(vkDestroyCommandPool)                  \
  X(vkDestroyDescriptorPool)               \
  X(vkDestroyDescriptorSetLayout)          \
  X(vkDestroyDevice)                       \
  X(vkDestroyEvent)                        \
  X(vkDestroyFence)                        \
  X(vkDestroyImageView)                    \
  X(vkDestroyPipeline)                     \
  X(vkDestroyPipelineCache)                \
  X(vkDestroyPipelineLayout)               \
  X(vkDestroyQueryPool)                    \
  X(vkDestroySampler)                      \
  X(vkDestroyShaderModule)                 \
  X(vkEndCommandBuffer)                    \
  X(vkFreeCommandBuffers)                  \
  X(vkGetDeviceQueue)                      \
  X(vkGetEventStatus)                      \
  X(vkGetFenceStatus)                      \
  X(vkGetPipelineCacheData)                \
  X(vkGetQueryPoolResults)                 \
  X(vkQueueSubmit)                         \
  X(vkResetEvent)                          \
  X(vkResetFences)                         \
  X(vkUpdateDescriptorSets)                \
  X(vkWaitForFences)

#define RECURRA_VULKAN_MEMBER(name) PFN_##name name = nullptr;

/// Those of a missing extension or version are null.
struct InstanceFunctions {
  PFN_vkGetInstanceProcAddr vkGetInstanceProcAddr = nullptr;
  RECURRA_VULKAN_INSTANCE_FUNCTIONS(RECURRA_VULKAN_MEMBER)
};

/// These go straight to the driver, past the loader.
struct DeviceFunctions {
  RECURRA_VULKAN_DEVICE_FUNCTIONS(RECURRA_VULKAN_MEMBER)
};

#undef RECURRA_VULKAN_MEMBER

InstanceFunctions load_functions(PFN_vkGetInstanceProcAddr look_up, VkInstance instance);
DeviceFunctions load_functions(PFN_vkGetDeviceProcAddr look_up, VkDevice device);

/// Turns an error code into an Error, or DeviceLost. `action` completes "Vulkan could not ...".
[[noreturn]] void fail_with(VkResult result, std::string_view action);
inline VkResult check(VkResult result, std::string_view action) {
  if (result < 0) fail_with(result, action);
  return result;
}

/// Calls `query(arguments..., &count, items)` for the count and then for the items, which start as `blank`.
template <class Item, class Query, class... Arguments>
std::vector<Item> enumerate(const Item& blank, Query query, Arguments... arguments) {
  std::uint32_t count = 0;
  query(arguments..., &count, nullptr);
  std::vector<Item> items(count, blank);
  if (count > 0) query(arguments..., &count, items.data());
  items.resize(count, blank);
  return items;
}

inline bool has_extension(const std::vector<VkExtensionProperties>& extensions, std::string_view name) {
  return std::any_of(extensions.begin(), extensions.end(), [&](const auto& one) { return name == one.extensionName; });
}

/// Puts `link` into the chain of structures that starts at `head`.
template <class Head, class Link>
void chain(Head& head, Link& link) {
  link.pNext = const_cast<void*>(static_cast<const void*>(head.pNext));
  head.pNext = &link;
}

template <class Container>
std::uint32_t count_of(const Container& container) {
  return static_cast<std::uint32_t>(container.size());
}

/// An object of a device, destroyed with its owner.
template <class Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(VkDevice device, Handle handle, Destroy destroy) : device_(device), handle_(handle), destroy_(destroy) {}
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Owned() {
    if (destroy_ != nullptr) destroy_(device_, handle_, nullptr);
  }

  const Handle& operator*() const { return handle_; }

 private:
  VkDevice device_ = nullptr;
  Handle handle_ = VK_NULL_HANDLE;
  Destroy destroy_ = nullptr;
};

}  // namespace recurra::gpu::vulkan
