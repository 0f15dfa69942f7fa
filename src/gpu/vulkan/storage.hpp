#pragma once

#include <memory>

#include "gpu/vulkan/context.hpp"

namespace recurra::gpu::vulkan {

class VulkanBuffer final : public Buffer {
 public:
  static constexpr VkBufferUsageFlags kTensorUsage =
      VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

  VulkanBuffer(std::shared_ptr<Context> context, std::int64_t bytes, Memory memory,
               VkBufferUsageFlags usage = kTensorUsage);
  VulkanBuffer(const VulkanBuffer&) = delete;
  VulkanBuffer& operator=(const VulkanBuffer&) = delete;
  ~VulkanBuffer() override;

  std::int64_t bytes() const override { return bytes_; }
  std::byte* host() override;
  VkBuffer handle() const { return handle_; }

 private:
  std::shared_ptr<Context> context_;
  std::int64_t bytes_;
  VkBuffer handle_ = VK_NULL_HANDLE;
  VmaAllocation allocation_ = nullptr;
  std::byte* host_ = nullptr;
};

inline VkBuffer handle_of(const BufferRange& range) { return static_cast<const VulkanBuffer*>(range.buffer)->handle(); }

/// Always in the general layout, so that plain memory barriers serve for images too.
class VulkanImage final : public Image {
 public:
  VulkanImage(std::shared_ptr<Context> context, int width, int height);

  VkImageView view() const { return *view_; }

 private:
  struct Texels {
    VmaAllocator allocator = nullptr;
    VkImage image = VK_NULL_HANDLE;
    VmaAllocation allocation = nullptr;
    ~Texels() { vmaDestroyImage(allocator, image, allocation); }
  };

  std::shared_ptr<Context> context_;
  Texels texels_;
  Owned<VkImageView> view_;
};

}  // namespace recurra::gpu::vulkan
