#pragma once

#include <memory>
#include <span>
#include <vector>

#include "gpu/vulkan/storage.hpp"

namespace recurra::gpu::vulkan {

/// The descriptor sets of a recording's dispatches, and their argument words in device-local uniform memory.
class Descriptors {
 public:
  Descriptors(const std::shared_ptr<Context>& context, std::span<const Command> commands);

  /// For the command at this position, which is a dispatch that does work.
  const VkDescriptorSet& set_of(std::size_t command) const { return sets_[command]; }

 private:
  std::vector<VkDescriptorBufferInfo> upload_arguments(const std::shared_ptr<Context>& context,
                                                       std::span<const Dispatch* const> dispatches);

  std::unique_ptr<VulkanBuffer> arguments_;
  Owned<VkDescriptorPool> pool_;
  std::vector<VkDescriptorSet> sets_;
};

}  // namespace recurra::gpu::vulkan
