#include "gpu/vulkan/descriptors.hpp"

#include <map>

#include "gpu/device/commands.hpp"
#include "gpu/vulkan/kernel.hpp"

namespace recurra::gpu::vulkan {
namespace {

constexpr std::size_t kWordBytes = sizeof(std::uint32_t);
constexpr std::size_t kLargestUpdateBytes = 65536;

Owned<VkDescriptorPool> create_pool(const Context& vk, std::span<const Dispatch* const> dispatches) {
  std::map<VkDescriptorType, std::uint32_t> counts = {{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, count_of(dispatches)}};
  for (const Dispatch* dispatch : dispatches) {
    for (const BindingKind kind : kernel_of(*dispatch).bindings) ++counts[descriptor_type(kind)];
  }
  std::vector<VkDescriptorPoolSize> sizes;
  sizes.reserve(counts.size());
  for (const auto& [type, count] : counts) sizes.push_back({type, count});
  return vk.create(vk.vkCreateDescriptorPool, vk.vkDestroyDescriptorPool,
                   VkDescriptorPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                              .maxSets = count_of(dispatches),
                                              .poolSizeCount = count_of(sizes),
                                              .pPoolSizes = sizes.data()});
}

/// Vulkan binds no empty range, so one word stands in for it.
VkDescriptorBufferInfo describe(const BufferRange& range) {
  if (range.bytes == 0) return {handle_of(range), 0, kWordBytes};
  return {handle_of(range), static_cast<VkDeviceSize>(range.offset), static_cast<VkDeviceSize>(range.bytes)};
}

VkDescriptorSet create_set(const Context& vk, VkDescriptorPool pool, const Dispatch& dispatch,
                           const VkDescriptorBufferInfo& arguments) {
  const VulkanKernel& kernel = kernel_of(dispatch);
  VkDescriptorSetLayout layout = kernel.set_layout();
  const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = pool,
                                         .descriptorSetCount = 1,
                                         .pSetLayouts = &layout};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check(vk.vkAllocateDescriptorSets(vk.device(), &info, &set), "allocate a descriptor set");

  std::vector<VkDescriptorBufferInfo> buffers(kernel.bindings.size());
  std::vector<VkDescriptorImageInfo> images(kernel.bindings.size());
  std::vector<VkWriteDescriptorSet> writes(kernel.bindings.size() + 1,
                                           {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                            .dstSet = set,
                                            .descriptorCount = 1,
                                            .descriptorType = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
                                            .pBufferInfo = &arguments});
  for (std::uint32_t i = 0; i < kernel.bindings.size(); ++i) {
    if (const auto* range = std::get_if<BufferRange>(&dispatch.bindings[i])) {
      buffers[i] = describe(*range);
    } else {
      const auto* image = static_cast<const VulkanImage*>(std::get<Image*>(dispatch.bindings[i]));
      images[i] = {vk.sampler(), image->view(), VK_IMAGE_LAYOUT_GENERAL};
    }
    VkWriteDescriptorSet& write = writes[i + 1];
    write.dstBinding = i + 1;
    write.descriptorType = descriptor_type(kernel.bindings[i]);
    write.pBufferInfo = &buffers[i];
    write.pImageInfo = &images[i];
  }
  vk.vkUpdateDescriptorSets(vk.device(), count_of(writes), writes.data(), 0, nullptr);
  return set;
}

}  // namespace

Descriptors::Descriptors(const std::shared_ptr<Context>& context, std::span<const Command> commands)
    : sets_(commands.size()) {
  std::vector<const Dispatch*> dispatches;
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < commands.size(); ++i) {
    const auto* dispatch = std::get_if<Dispatch>(&commands[i]);
    if (dispatch == nullptr || !does_work(commands[i])) continue;
    dispatches.push_back(dispatch);
    positions.push_back(i);
  }
  if (dispatches.empty()) return;
  const std::vector<VkDescriptorBufferInfo> arguments = upload_arguments(context, dispatches);
  pool_ = create_pool(*context, dispatches);
  for (std::size_t i = 0; i < dispatches.size(); ++i) {
    sets_[positions[i]] = create_set(*context, *pool_, *dispatches[i], arguments[i]);
  }
}

std::vector<VkDescriptorBufferInfo> Descriptors::upload_arguments(const std::shared_ptr<Context>& context,
                                                                  std::span<const Dispatch* const> dispatches) {
  const VkDeviceSize alignment = context->physical().limits().minUniformBufferOffsetAlignment;
  std::vector<VkDescriptorBufferInfo> blocks;
  std::vector<std::uint32_t> words;
  for (const Dispatch* dispatch : dispatches) {
    const VkDeviceSize offset = (words.size() * kWordBytes + alignment - 1) / alignment * alignment;
    const VkDeviceSize bytes = padded_size(static_cast<std::int64_t>(dispatch->arguments.size() * kWordBytes));
    words.resize((offset + bytes) / kWordBytes);
    std::copy(dispatch->arguments.begin(), dispatch->arguments.end(), &words[offset / kWordBytes]);
    blocks.push_back({VK_NULL_HANDLE, offset, bytes});
  }
  const std::size_t bytes = words.size() * kWordBytes;
  arguments_ = std::make_unique<VulkanBuffer>(context, static_cast<std::int64_t>(bytes), Memory::Device,
                                              VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
  context->run_now([&](VkCommandBuffer commands) {
    for (std::size_t offset = 0; offset < bytes; offset += kLargestUpdateBytes) {
      context->vkCmdUpdateBuffer(commands, arguments_->handle(), offset, std::min(kLargestUpdateBytes, bytes - offset),
                                 &words[offset / kWordBytes]);
    }
  });
  for (VkDescriptorBufferInfo& block : blocks) block.buffer = arguments_->handle();
  return blocks;
}

}  // namespace recurra::gpu::vulkan
