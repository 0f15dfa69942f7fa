#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "gpu/vulkan/memory_allocator.hpp"
#include "gpu/vulkan/physical_device.hpp"

namespace recurra::gpu::vulkan {

class Context;

/// Recorded at construction. It must not be running when it is destroyed.
class CommandBuffer {
 public:
  CommandBuffer(Context& context, VkCommandBufferUsageFlags usage, const std::function<void(VkCommandBuffer)>& record);
  CommandBuffer(const CommandBuffer&) = delete;
  CommandBuffer& operator=(const CommandBuffer&) = delete;
  ~CommandBuffer();

  VkCommandBuffer operator*() const { return handle_; }

 private:
  void free();

  Context& context_;
  VkCommandBuffer handle_ = nullptr;
};

/// One side of a barrier.
struct Accesses {
  VkPipelineStageFlags stages = 0;
  VkAccessFlags kinds = 0;
};

/// An open device with its one queue. Thread-safe.
class Context : public DeviceFunctions {
 public:
  explicit Context(std::shared_ptr<const PhysicalDevice> physical_device);

  const PhysicalDevice& physical() const { return *physical_; }
  VkDevice device() const { return device_.get(); }
  VmaAllocator allocator() const { return allocator_.get(); }
  const VkSampler& sampler() const { return *sampler_; }
  std::uint32_t timestamp_bits() const {
    return physical_->queue_families[physical_->compute_family].timestampValidBits;
  }

  template <class Info, class Handle>
  Owned<Handle> create(VkResult(VKAPI_PTR* make)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                       typename Owned<Handle>::Destroy destroy, const Info& info) const {
    Handle handle = VK_NULL_HANDLE;
    check(make(device(), &info, nullptr, &handle), "create an object");
    return {device(), handle, destroy};
  }
  Owned<VkFence> create_fence() const;
  void wait_for(VkFence fence) const;
  void add_barrier(VkCommandBuffer commands, Accesses before, Accesses after) const;

  /// Runs `commands` after, and in sight of, all earlier submissions. `fence` may be null.
  /// Returns a ticket for note_finished().
  std::uint64_t submit(VkCommandBuffer commands, VkFence fence);
  void note_finished(std::uint64_t ticket);
  /// Submits and sleeps until done. With no commands it waits for the earlier submissions.
  void run_now(const std::function<void(VkCommandBuffer)>& record = [](VkCommandBuffer) {});

  /// With validation on, makes an Error of what it has reported.
  void check_validation() const {
    if (physical_->instance.validates) throw_validation_messages();
  }

 private:
  friend class CommandBuffer;

  void open_device();
  void create_allocator();

  std::shared_ptr<const PhysicalDevice> physical_;
  std::unique_ptr<VkDevice_T, std::function<void(VkDevice)>> device_;
  std::unique_ptr<VmaAllocator_T, decltype(&vmaDestroyAllocator)> allocator_{nullptr, vmaDestroyAllocator};
  Owned<VkSampler> sampler_;

  std::mutex pool_mutex_;
  Owned<VkCommandPool> pool_;
  std::unique_ptr<CommandBuffer> full_barrier_;

  std::mutex queue_mutex_;
  VkQueue queue_ = nullptr;
  std::uint64_t last_ticket_ = 0;
  std::atomic<std::uint64_t> finished_ticket_ = 0;
};

}  // namespace recurra::gpu::vulkan
