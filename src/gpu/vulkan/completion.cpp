#include "gpu/vulkan/completion.hpp"

#include <limits>

#include "gpu/vulkan/storage.hpp"
#include "graph/text.hpp"

namespace recurra::gpu::vulkan {
namespace {

constexpr std::string_view kFinishing = "finish its work";

/// Waking costs tens of microseconds. Polling takes a core from a software driver, and power from an integrated GPU.
std::int64_t default_spin_us(AdapterKind kind) {
  if (kind == AdapterKind::Software) return 0;
  return kind == AdapterKind::Integrated ? 200 : 5000;
}

class FenceCompletion final : public Completion {
 public:
  explicit FenceCompletion(const Context& context) : vk_(context), fence_(context.create_fence()) {}

  Signal arm() override {
    check(vk_.vkResetFences(vk_.device(), 1, &*fence_), "reset a fence");
    return {.fence = *fence_};
  }
  bool poll() override { return check(vk_.vkGetFenceStatus(vk_.device(), *fence_), kFinishing) == VK_SUCCESS; }
  void sleep() override { vk_.wait_for(*fence_); }

 private:
  const Context& vk_;
  Owned<VkFence> fence_;
};

class TimelineCompletion final : public Completion {
 public:
  explicit TimelineCompletion(const Context& context) : vk_(context) {
    const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                         .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    semaphore_ = vk_.create(vk_.vkCreateSemaphore, vk_.vkDestroySemaphore,
                            VkSemaphoreCreateInfo{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type});
  }

  Signal arm() override { return {.timeline = *semaphore_, .value = ++awaited_}; }
  bool poll() override {
    std::uint64_t reached = 0;
    check(vk_.vkGetSemaphoreCounterValue(vk_.device(), *semaphore_, &reached), kFinishing);
    return reached >= awaited_;
  }
  void sleep() override {
    const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                   .semaphoreCount = 1,
                                   .pSemaphores = &*semaphore_,
                                   .pValues = &awaited_};
    check(vk_.vkWaitSemaphores(vk_.device(), &info, std::numeric_limits<std::uint64_t>::max()), kFinishing);
  }

 private:
  const Context& vk_;
  Owned<VkSemaphore> semaphore_;
  std::uint64_t awaited_ = 0;
};

/// The submission carries no fence. To sleep, or to notice a lost device, it takes a fence submitted after it.
class CommandCompletion : public Completion {
 public:
  explicit CommandCompletion(Context& context) : vk_(context) {}

  bool is_command() const override { return true; }
  void sleep() override { vk_.run_now(); }

 protected:
  Context& vk_;
};

class EventCompletion final : public CommandCompletion {
 public:
  explicit EventCompletion(Context& context)
      : CommandCompletion(context),
        event_(vk_.create(vk_.vkCreateEvent, vk_.vkDestroyEvent,
                          VkEventCreateInfo{VK_STRUCTURE_TYPE_EVENT_CREATE_INFO})) {}

  void record_signal(VkCommandBuffer commands) override {
    vk_.vkCmdSetEvent(commands, *event_, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
  }
  Signal arm() override {
    check(vk_.vkResetEvent(vk_.device(), *event_), "reset an event");
    return {};
  }
  bool poll() override { return check(vk_.vkGetEventStatus(vk_.device(), *event_), kFinishing) == VK_EVENT_SET; }

 private:
  Owned<VkEvent> event_;
};

/// The word is written after the barrier that gives the results to the host, and has a barrier of its own.
class MappedCompletion final : public CommandCompletion {
 public:
  explicit MappedCompletion(const std::shared_ptr<Context>& context)
      : CommandCompletion(*context),
        buffer_(context, sizeof(std::uint32_t), Memory::Download),
        word_(reinterpret_cast<std::uint32_t*>(buffer_.host())) {}

  void record_signal(VkCommandBuffer commands) override {
    vk_.vkCmdFillBuffer(commands, buffer_.handle(), 0, sizeof(std::uint32_t), 1);
    vk_.add_barrier(commands, {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT},
                    {VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT});
  }
  Signal arm() override {
    __atomic_store_n(word_, 0, __ATOMIC_RELEASE);
    return {};
  }
  bool poll() override { return __atomic_load_n(word_, __ATOMIC_ACQUIRE) != 0; }

 private:
  VulkanBuffer buffer_;
  std::uint32_t* word_;
};

}  // namespace

CompletionPolicy::CompletionPolicy(const PhysicalDevice& device, const DebugSettings& debug)
    : spin(debug.integer("spin_us", default_spin_us(device.kind()))) {
  const std::string_view name = debug.text("completion").value_or("fence");
  if (name == "timeline" && device.timeline.timelineSemaphore != 0) {
    kind = Kind::Timeline;
  } else if (name == "event") {
    kind = Kind::Event;
  } else if (name == "mapped") {
    kind = Kind::Mapped;
  } else if (name != "fence") {
    fail("RECURRA_DEBUG: expected completion=fence, event, mapped or (from Vulkan 1.2) timeline, got {}", name);
  }
}

std::unique_ptr<Completion> make_completion(const std::shared_ptr<Context>& context, CompletionPolicy::Kind kind) {
  if (kind == CompletionPolicy::Kind::Timeline) return std::make_unique<TimelineCompletion>(*context);
  if (kind == CompletionPolicy::Kind::Event) return std::make_unique<EventCompletion>(*context);
  if (kind == CompletionPolicy::Kind::Mapped) return std::make_unique<MappedCompletion>(context);
  return std::make_unique<FenceCompletion>(*context);
}

}  // namespace recurra::gpu::vulkan
