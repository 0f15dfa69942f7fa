#include "gpu/vulkan/physical_device.hpp"

#include <limits>
#include <tuple>

#include "gpu/device/hardware.hpp"
#include "graph/text.hpp"

namespace recurra::gpu::vulkan {
namespace {

constexpr std::uint32_t kPreferredSubgroupSize = 32;

int at_most(std::uint32_t limit, int most = std::numeric_limits<int>::max()) {
  return static_cast<int>(std::min<std::int64_t>(limit, most));
}

std::string identity_of(const VkPhysicalDeviceProperties& device, std::uint32_t version) {
  std::string identity = text("Vulkan 1.{}, {} ({:04x}:{:04x}), driver {:x} ", VK_API_VERSION_MINOR(version),
                              device.deviceName, device.vendorID, device.deviceID, device.driverVersion);
  for (const std::uint8_t byte : device.pipelineCacheUUID) identity += text("{:02x}", byte);
  return identity;
}

bool sums_halves_as_floats(const VkCooperativeMatrixPropertiesKHR& shape) {
  return shape.scope == VK_SCOPE_SUBGROUP_KHR && shape.AType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
         shape.BType == VK_COMPONENT_TYPE_FLOAT16_KHR && shape.CType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
         shape.ResultType == VK_COMPONENT_TYPE_FLOAT32_KHR;
}

/// A queue without graphics starts and ends work sooner, and does not hold up the display. Past the end if none
/// computes.
std::uint32_t best_compute_family(std::span<const VkQueueFamilyProperties> families) {
  const auto rank = [](const VkQueueFamilyProperties& family) {
    return std::tuple((family.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0, family.timestampValidBits > 0,
                      (family.queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0);
  };
  const auto best = std::ranges::max_element(families, {}, rank);
  const bool computes = best != families.end() && std::get<0>(rank(*best));
  return computes ? static_cast<std::uint32_t>(best - families.begin()) : count_of(families);
}

auto preference(const MatrixShape& shape) { return std::make_tuple(shape.rows, shape.depth, -shape.columns); }

}  // namespace

std::shared_ptr<const PhysicalDevice> PhysicalDevice::examine(const Instance& instance, VkPhysicalDevice handle) {
  VkPhysicalDeviceProperties properties{};
  instance.vkGetPhysicalDeviceProperties(handle, &properties);
  const std::uint32_t version = std::min(properties.apiVersion, instance.version);
  if (version < VK_API_VERSION_1_1) return nullptr;
  auto device = std::make_shared<PhysicalDevice>(instance, handle, version - VK_API_VERSION_PATCH(version));
  return device->compute_family < device->queue_families.size() ? device : nullptr;
}

PhysicalDevice::PhysicalDevice(const Instance& owner, VkPhysicalDevice device, std::uint32_t usable_version)
    : instance(owner),
      handle(device),
      version(usable_version),
      queue_families(enumerate(VkQueueFamilyProperties{}, instance.vkGetPhysicalDeviceQueueFamilyProperties, handle)) {
  compute_family = best_compute_family(queue_families);
  query_features_and_properties();
  const std::uint32_t vendor_id = properties.properties.vendorID;
  capabilities.identity = identity_of(properties.properties, version);
  capabilities.vendor = vendor_name(vendor_id, text("{:04x}", vendor_id));
  capabilities.half_storage = storage16_.storageBuffer16BitAccess != 0;
  capabilities.int64 = features.features.shaderInt64 != 0;
  describe_limits();
  describe_memory();
  describe_subgroups();
  describe_matrices();
  estimate_hardware(capabilities, kind(), reported_units());
}

AdapterKind PhysicalDevice::kind() const {
  const VkPhysicalDeviceType type = properties.properties.deviceType;
  if (type == VK_PHYSICAL_DEVICE_TYPE_CPU) return AdapterKind::Software;
  return type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ? AdapterKind::Integrated : AdapterKind::Discrete;
}

void PhysicalDevice::query_features_and_properties() {
  const auto offered =
      enumerate(VkExtensionProperties{}, instance.vkEnumerateDeviceExtensionProperties, handle, nullptr);
  const auto enable = [&](const char* extension) {
    const bool is_offered = has_extension(offered, extension);
    if (is_offered) extensions.push_back(extension);
    return is_offered;
  };
  const bool has_1_2 = version >= VK_API_VERSION_1_2;
  const bool has_1_3 = version >= VK_API_VERSION_1_3;

  enable("VK_KHR_portability_subset");
  chain(features, storage16_);
  chain(properties, subgroups_);
  chain(properties, allocations_);
  if (has_1_2 || enable(VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME)) chain(features, float16_);
  if (has_1_2 || enable(VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME)) chain(features, memory_model_);
  if (has_1_3 || enable(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) {
    chain(features, subgroup_control_);
    chain(properties, subgroup_sizes_);
  }
  if (has_1_3) {
    chain(features, maintenance4_);
    chain(properties, buffers_);
  }
  if (enable(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME)) chain(features, matrices_);
  if (has_extension(offered, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) chain(properties, nvidia_units_);
  if (has_extension(offered, VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) chain(properties, amd_units_);
  if (has_extension(offered, VK_ARM_SHADER_CORE_BUILTINS_EXTENSION_NAME)) chain(properties, arm_units_);
  instance.vkGetPhysicalDeviceProperties2(handle, &properties);
  instance.vkGetPhysicalDeviceFeatures2(handle, &features);

  // The chain now enables all that is offered. Kernels keep within bounds, so robust access would only slow them.
  features.features = {.shaderInt64 = features.features.shaderInt64, .shaderInt16 = features.features.shaderInt16};
  matrices_.cooperativeMatrixRobustBufferAccess = VK_FALSE;
  // Enabling the model without the device scope would forbid that scope, which GLSL's atomics use.
  memory_model_.vulkanMemoryModel &= memory_model_.vulkanMemoryModelDeviceScope;
  memory_model_.vulkanMemoryModelAvailabilityVisibilityChains = VK_FALSE;
}

void PhysicalDevice::describe_limits() {
  const VkPhysicalDeviceLimits& limit = limits();
  Capabilities& device = capabilities;
  device.max_threads = at_most(std::min(limit.maxComputeWorkGroupInvocations, limit.maxComputeWorkGroupSize[0]));
  device.shared_bytes = at_most(limit.maxComputeSharedMemorySize);
  // Together these stay within maxPerStageResources, which is at least 128 or the sum of the separate limits.
  device.max_buffers = at_most(limit.maxPerStageDescriptorStorageBuffers, kMostBuffers);
  device.max_images =
      at_most(std::min(limit.maxPerStageDescriptorSampledImages, limit.maxPerStageDescriptorSamplers), kMostImages);
  device.max_written_images = at_most(limit.maxPerStageDescriptorStorageImages, kMostImages / 2);
  device.max_image_size.fill(at_most(limit.maxImageDimension2D));
  std::copy_n(limit.maxComputeWorkGroupCount, device.max_groups.size(), device.max_groups.begin());
}

void PhysicalDevice::describe_memory() {
  Capabilities& device = capabilities;
  device.shares_host_memory = kind() != AdapterKind::Discrete;
  VkPhysicalDeviceMemoryProperties memory{};
  instance.vkGetPhysicalDeviceMemoryProperties(handle, &memory);
  VkDeviceSize largest_heap = 0;
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
    const bool is_local = (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0;
    if (is_local || device.shares_host_memory) largest_heap = std::max(largest_heap, heap.size);
  }
  VkDeviceSize largest_buffer = std::min(largest_heap, allocations_.maxMemoryAllocationSize);
  if (buffers_.maxBufferSize > 0) largest_buffer = std::min(largest_buffer, buffers_.maxBufferSize);

  device.memory_bytes = static_cast<std::int64_t>(largest_heap);
  device.binding_alignment =
      std::max(kVectorBytes, static_cast<std::int64_t>(limits().minStorageBufferOffsetAlignment));
  const auto aligned = [&](std::int64_t bytes) { return bytes - bytes % device.binding_alignment; };
  device.max_allocation_bytes = aligned(static_cast<std::int64_t>(largest_buffer));
  device.max_binding_bytes =
      aligned(std::min<std::int64_t>({limits().maxStorageBufferRange, device.max_allocation_bytes, kLargestBinding}));
}

void PhysicalDevice::describe_subgroups() {
  const bool has_shuffles = (subgroups_.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 &&
                            (subgroups_.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) != 0;
  if (!has_shuffles || subgroup_control_.computeFullSubgroups == 0) return;
  const std::uint32_t size =
      std::clamp(kPreferredSubgroupSize, subgroup_sizes_.minSubgroupSize, subgroup_sizes_.maxSubgroupSize);
  if (subgroup_size_varies()) {
    const bool can_choose = subgroup_control_.subgroupSizeControl != 0 &&
                            (subgroup_sizes_.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
    if (!can_choose) return;
    const int most_subgroups = at_most(subgroup_sizes_.maxComputeWorkgroupSubgroups, capabilities.max_threads);
    capabilities.max_threads = at_most(size * most_subgroups, capabilities.max_threads);
  }
  capabilities.subgroup_size = at_most(size);
}

void PhysicalDevice::describe_matrices() {
  if (capabilities.subgroup_size == 0 || !capabilities.half_storage || matrices_.cooperativeMatrix == 0 ||
      float16_.shaderFloat16 == 0 || memory_model_.vulkanMemoryModel == 0) {
    return;
  }
  const VkCooperativeMatrixPropertiesKHR blank{VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
  for (const auto& offer : enumerate(blank, instance.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR, handle)) {
    if (!sums_halves_as_floats(offer)) continue;
    const MatrixShape shape{at_most(offer.MSize), at_most(offer.NSize), at_most(offer.KSize)};
    if (!capabilities.matrix || preference(shape) > preference(*capabilities.matrix)) capabilities.matrix = shape;
  }
}

int PhysicalDevice::reported_units() const {
  return at_most(
      std::max({nvidia_units_.shaderSMCount, amd_units_.activeComputeUnitCount, arm_units_.shaderCoreCount}));
}

}  // namespace recurra::gpu::vulkan
