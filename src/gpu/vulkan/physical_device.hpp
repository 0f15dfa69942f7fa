#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "gpu/device/driver.hpp"
#include "gpu/vulkan/instance.hpp"

namespace recurra::gpu::vulkan {

/// What a device offers, and the chain of features to open it with. Structures that it does not know stay zero.
class PhysicalDevice {
 public:
  /// Null for a device without Vulkan 1.1 or a compute queue.
  static std::shared_ptr<const PhysicalDevice> examine(const Instance& instance, VkPhysicalDevice handle);

  PhysicalDevice(const Instance& owner, VkPhysicalDevice device, std::uint32_t usable_version);
  PhysicalDevice(const PhysicalDevice&) = delete;
  PhysicalDevice& operator=(const PhysicalDevice&) = delete;

  AdapterKind kind() const;
  const VkPhysicalDeviceLimits& limits() const { return properties.properties.limits; }
  /// Whether a pipeline has to ask for its subgroup size.
  bool subgroup_size_varies() const { return subgroup_sizes_.minSubgroupSize != subgroup_sizes_.maxSubgroupSize; }

  const Instance& instance;
  VkPhysicalDevice handle;
  std::uint32_t version;  ///< The lower of the instance's and the device's, without the patch.
  std::vector<VkQueueFamilyProperties> queue_families;
  std::uint32_t compute_family = 0;
  std::vector<const char*> extensions;  ///< To enable.
  Capabilities capabilities;

  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};

 private:
  void query_features_and_properties();
  void describe_limits();
  void describe_memory();
  void describe_subgroups();
  void describe_matrices();
  int reported_units() const;

  VkPhysicalDeviceSubgroupSizeControlProperties subgroup_sizes_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
  VkPhysicalDeviceSubgroupProperties subgroups_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceMaintenance3Properties allocations_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceMaintenance4Properties buffers_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia_units_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCoreProperties2AMD amd_units_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
  VkPhysicalDeviceShaderCoreBuiltinsPropertiesARM arm_units_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_BUILTINS_PROPERTIES_ARM};

  VkPhysicalDevice16BitStorageFeatures storage16_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES};
  VkPhysicalDeviceShaderFloat16Int8Features float16_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES};
  VkPhysicalDeviceVulkanMemoryModelFeatures memory_model_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeatures subgroup_control_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
  VkPhysicalDeviceMaintenance4Features maintenance4_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES};
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
};

}  // namespace recurra::gpu::vulkan
