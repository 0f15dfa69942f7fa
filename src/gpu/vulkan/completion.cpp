#include "gpu/vulkan/completion.hpp"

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

  VkFence arm() override {
    check(vk_.vkResetFences(vk_.device(), 1, &*fence_), "reset a fence");
    return *fence_;
  }
  bool poll() override { return check(vk_.vkGetFenceStatus(vk_.device(), *fence_), kFinishing) == VK_SUCCESS; }
  void sleep() override { vk_.wait_for(*fence_); }

 private:
  const Context& vk_;
  Owned<VkFence> fence_;
};

/// It is seen a microsecond or two before a fence, and spares the host an interrupt. To sleep, it takes a fence after
/// all that has been submitted since.
class EventCompletion final : public Completion {
 public:
  explicit EventCompletion(Context& context)
      : vk_(context),
        event_(vk_.create(vk_.vkCreateEvent, vk_.vkDestroyEvent,
                          VkEventCreateInfo{VK_STRUCTURE_TYPE_EVENT_CREATE_INFO})) {}

  bool is_command() const override { return true; }
  void record_signal(VkCommandBuffer commands, VkPipelineStageFlags stages) override {
    vk_.vkCmdSetEvent(commands, *event_, stages);
  }
  VkFence arm() override {
    check(vk_.vkResetEvent(vk_.device(), *event_), "reset an event");
    return VK_NULL_HANDLE;
  }
  bool poll() override { return check(vk_.vkGetEventStatus(vk_.device(), *event_), kFinishing) == VK_EVENT_SET; }
  void sleep() override { vk_.run_now(); }

 private:
  Context& vk_;
  Owned<VkEvent> event_;
};

}  // namespace

CompletionPolicy::CompletionPolicy(const PhysicalDevice& device, const DebugSettings& debug)
    : spin(debug.integer("spin_us", default_spin_us(device.kind()))) {
  if (device.kind() == AdapterKind::Discrete) brief = Kind::Event;
  const std::optional<std::string_view> name = debug.text("completion");
  if (!name) return;
  if (name != "fence" && name != "event") fail("RECURRA_DEBUG: expected completion=fence or event, got {}", *name);
  ordinary = brief = name == "event" ? Kind::Event : Kind::Fence;
}

std::unique_ptr<Completion> make_completion(Context& context, CompletionPolicy::Kind kind) {
  if (kind == CompletionPolicy::Kind::Event) return std::make_unique<EventCompletion>(context);
  return std::make_unique<FenceCompletion>(context);
}

}  // namespace recurra::gpu::vulkan
