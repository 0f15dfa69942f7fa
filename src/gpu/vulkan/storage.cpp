#include "gpu/vulkan/storage.hpp"

#include "gpu/device/process.hpp"
#include "graph/text.hpp"

namespace recurra::gpu::vulkan {
namespace {

// Whole cache lines, on the host and the device.
constexpr VkDeviceSize kBufferAlignment = 256;
constexpr VkFormat kTexelFormat = VK_FORMAT_R32G32B32A32_SFLOAT;
constexpr VkImageSubresourceRange kWholeImage = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

VmaAllocationCreateInfo placement_of(Memory memory, const Capabilities& device) {
  if (memory == Memory::Device) {
    // A discrete GPU must not spill quietly into host memory. An integrated one may have a tiny local heap.
    if (device.shares_host_memory) return {.preferredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
    return {.requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
  }
  return {.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT,
          .requiredFlags = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
          .preferredFlags = VK_MEMORY_PROPERTY_HOST_CACHED_BIT};
}

}  // namespace

VulkanBuffer::VulkanBuffer(std::shared_ptr<Context> context, std::int64_t bytes, Memory memory,
                           VkBufferUsageFlags usage)
    : context_(std::move(context)), bytes_(bytes) {
  const VkBufferCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = padded_size(bytes), .usage = usage};
  const VmaAllocationCreateInfo placement = placement_of(memory, context_->physical().capabilities);
  VmaAllocationInfo placed{};
  const VkResult result = vmaCreateBufferWithAlignment(context_->allocator(), &info, &placement, kBufferAlignment,
                                                       &handle_, &allocation_, &placed);
  if (result != VK_SUCCESS) fail_with(result, text("allocate {} bytes", bytes));
  if (memory != Memory::Device) host_ = static_cast<std::byte*>(placed.pMappedData);
}

VulkanBuffer::~VulkanBuffer() { vmaDestroyBuffer(context_->allocator(), handle_, allocation_); }

std::byte* VulkanBuffer::host() {
  fail_if_forked();  // A child has no such mapping, or shares it with its parent.
  return host_;
}

VulkanImage::VulkanImage(std::shared_ptr<Context> context, int width, int height)
    : context_(std::move(context)), texels_{context_->allocator()} {
  const VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .imageType = VK_IMAGE_TYPE_2D,
                               .format = kTexelFormat,
                               .extent = {static_cast<std::uint32_t>(width), static_cast<std::uint32_t>(height), 1},
                               .mipLevels = 1,
                               .arrayLayers = 1,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .tiling = VK_IMAGE_TILING_OPTIMAL,
                               .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT};
  const VmaAllocationCreateInfo placement = placement_of(Memory::Device, context_->physical().capabilities);
  check(vmaCreateImage(texels_.allocator, &info, &placement, &texels_.image, &texels_.allocation, nullptr),
        text("allocate an image of {}x{} texels", width, height));
  view_ = context_->create(context_->vkCreateImageView, context_->vkDestroyImageView,
                           VkImageViewCreateInfo{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                                 .image = texels_.image,
                                                 .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                                 .format = kTexelFormat,
                                                 .subresourceRange = kWholeImage});
  context_->run_now([&](VkCommandBuffer commands) {
    const VkImageMemoryBarrier transition{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                          .dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT,
                                          .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                          .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                          .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                          .image = texels_.image,
                                          .subresourceRange = kWholeImage};
    context_->vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0,
                                   0, nullptr, 0, nullptr, 1, &transition);
  });
}

}  // namespace recurra::gpu::vulkan
