#pragma once

#include <chrono>
#include <memory>

#include "gpu/vulkan/context.hpp"

namespace recurra::gpu::vulkan {

/// How the host learns that a submission is over. RECURRA_DEBUG's `completion` and `spin_us` choose.
struct CompletionPolicy {
  enum class Kind : std::uint8_t { Fence, Event };

  CompletionPolicy(const PhysicalDevice& device, const DebugSettings& debug);

  Kind kind_for(RecordingKind recording) const { return recording == RecordingKind::Brief ? brief : ordinary; }

  Kind ordinary = Kind::Fence;
  Kind brief = Kind::Fence;
  std::chrono::microseconds spin;  ///< How long to poll before sleeping.
};

/// One recording's means of completion.
class Completion {
 public:
  virtual ~Completion() = default;

  /// Whether the signal is a command. The host then sees it while the command buffer still counts as pending.
  virtual bool is_command() const { return false; }
  /// Comes last in the command buffer, after a barrier from all its work to `stages`.
  virtual void record_signal(VkCommandBuffer /*commands*/, VkPipelineStageFlags /*stages*/) {}
  /// Precedes each submission, and gives the fence that it is to signal, if any.
  virtual VkFence arm() = 0;
  virtual bool poll() = 0;
  virtual void sleep() = 0;
};

std::unique_ptr<Completion> make_completion(Context& context, CompletionPolicy::Kind kind);

}  // namespace recurra::gpu::vulkan
