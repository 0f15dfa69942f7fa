#include "gpu/vulkan/context.hpp"

#include <array>
#include <limits>

namespace recurra::gpu::vulkan {
namespace {

// The allocator starts at an eighth of this. Pinning a larger block would delay the first result.
constexpr VkDeviceSize kMemoryBlockBytes = VkDeviceSize{64} << 20;

}  // namespace

CommandBuffer::CommandBuffer(Context& context, VkCommandBufferUsageFlags usage,
                             const std::function<void(VkCommandBuffer)>& record)
    : context_(context) {
  const std::lock_guard lock(context.pool_mutex_);
  const VkCommandBufferAllocateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = *context.pool_, .commandBufferCount = 1};
  check(context.vkAllocateCommandBuffers(context.device(), &info, &handle_), "allocate a command buffer");
  try {
    const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, .flags = usage};
    check(context.vkBeginCommandBuffer(handle_, &begin), "record commands");
    record(handle_);
    check(context.vkEndCommandBuffer(handle_), "record commands");
  } catch (...) {
    free();
    throw;
  }
}

CommandBuffer::~CommandBuffer() {
  const std::lock_guard lock(context_.pool_mutex_);
  free();
}

void CommandBuffer::free() { context_.vkFreeCommandBuffers(context_.device(), *context_.pool_, 1, &handle_); }

Context::Context(std::shared_ptr<const PhysicalDevice> physical_device) : physical_(std::move(physical_device)) {
  open_device();
  create_allocator();
  sampler_ = create(vkCreateSampler, vkDestroySampler,
                    VkSamplerCreateInfo{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                        .addressModeU = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                        .addressModeV = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE});
  pool_ = create(vkCreateCommandPool, vkDestroyCommandPool,
                 VkCommandPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                         .queueFamilyIndex = physical_->compute_family});
  full_barrier_ =
      std::make_unique<CommandBuffer>(*this, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, [&](VkCommandBuffer into) {
        const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
        const VkAccessFlags writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
        add_barrier(into, {stages, writes}, {stages, writes | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT});
      });
  check_validation();
}

void Context::open_device() {
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = physical_->compute_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &physical_->features,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = count_of(physical_->extensions),
                                .ppEnabledExtensionNames = physical_->extensions.data()};
  const Instance& instance = physical_->instance;
  VkDevice opened = nullptr;
  check(instance.vkCreateDevice(physical_->handle, &info, nullptr, &opened), "open the device");
  static_cast<DeviceFunctions&>(*this) = load_functions(instance.vkGetDeviceProcAddr, opened);
  device_ = {opened, [destroy = vkDestroyDevice](VkDevice device) { destroy(device, nullptr); }};
  vkGetDeviceQueue(opened, physical_->compute_family, 0, &queue_);
}

void Context::create_allocator() {
  const Instance& instance = physical_->instance;
  const VmaVulkanFunctions functions{.vkGetInstanceProcAddr = instance.vkGetInstanceProcAddr,
                                     .vkGetDeviceProcAddr = instance.vkGetDeviceProcAddr};
  const VmaAllocatorCreateInfo info{.physicalDevice = physical_->handle,
                                    .device = device(),
                                    .preferredLargeHeapBlockSize = kMemoryBlockBytes,
                                    .pVulkanFunctions = &functions,
                                    .instance = instance.handle,
                                    .vulkanApiVersion = VK_API_VERSION_1_1};
  VmaAllocator created = nullptr;
  check(vmaCreateAllocator(&info, &created), "create a memory allocator");
  allocator_.reset(created);
}

Owned<VkFence> Context::create_fence() const {
  return create(vkCreateFence, vkDestroyFence, VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
}

void Context::wait_for(VkFence fence) const {
  check(vkWaitForFences(device(), 1, &fence, VK_TRUE, std::numeric_limits<std::uint64_t>::max()), "finish its work");
}

void Context::add_barrier(VkCommandBuffer commands, Accesses before, Accesses after) const {
  const VkMemoryBarrier barrier{
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = before.kinds, .dstAccessMask = after.kinds};
  vkCmdPipelineBarrier(commands, before.stages, after.stages, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

std::uint64_t Context::submit(VkCommandBuffer commands, VkFence fence) {
  const std::array<VkCommandBuffer, 2> buffers = {**full_barrier_, commands};
  VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO};
  const std::lock_guard lock(queue_mutex_);
  // Finished work has made its writes available, and a submission makes all available writes visible.
  const std::uint32_t skipped = finished_ticket_ == last_ticket_ ? 1 : 0;
  info.commandBufferCount = count_of(buffers) - skipped;
  info.pCommandBuffers = buffers.data() + skipped;
  check(vkQueueSubmit(queue_, 1, &info, fence), "submit work");
  return ++last_ticket_;
}

// If threads race here an older ticket may win, which costs one needless barrier.
void Context::note_finished(std::uint64_t ticket) { finished_ticket_.store(ticket, std::memory_order_release); }

void Context::run_now(const std::function<void(VkCommandBuffer)>& record) {
  const CommandBuffer commands(*this, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, record);
  const Owned<VkFence> fence = create_fence();
  const std::uint64_t ticket = submit(*commands, *fence);
  wait_for(*fence);
  note_finished(ticket);
}

}  // namespace recurra::gpu::vulkan
