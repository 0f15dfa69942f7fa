#include "gpu/vulkan/recording.hpp"

#include <optional>

#include "gpu/device/commands.hpp"
#include "gpu/vulkan/descriptors.hpp"
#include "gpu/vulkan/kernel.hpp"
#include "graph/text.hpp"

namespace recurra::gpu::vulkan {
namespace {

constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;

/// A barrier between dispatches costs half as much with shader masks as with the catch-all ones.
void include(Accesses& accesses, const Command& command) {
  if (!does_work(command)) return;
  if (std::holds_alternative<Dispatch>(command)) {
    accesses.stages |= VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    accesses.kinds |= VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
    return;
  }
  accesses.stages |= VK_PIPELINE_STAGE_TRANSFER_BIT;
  accesses.kinds |= VK_ACCESS_TRANSFER_WRITE_BIT;
  if (std::holds_alternative<CopyBytes>(command)) accesses.kinds |= VK_ACCESS_TRANSFER_READ_BIT;
}

/// Barriers form a chain, so each needs to name only the commands on either side of it.
Accesses accesses_before_next_barrier(std::span<const Command> commands) {
  Accesses accesses;
  for (const Command& command : commands) {
    if (std::holds_alternative<Barrier>(command)) break;
    include(accesses, command);
  }
  return accesses;
}

bool writes_host_memory(const Command& command) {
  if (!does_work(command)) return false;
  if (const auto* copy = std::get_if<CopyBytes>(&command)) return copy->destination.buffer->host() != nullptr;
  if (const auto* fill = std::get_if<FillWords>(&command)) return fill->destination.buffer->host() != nullptr;
  const auto& dispatch = std::get<Dispatch>(command);
  for (std::size_t i = 0; i < dispatch.bindings.size(); ++i) {
    if (kernel_of(dispatch).bindings[i] != BindingKind::WriteBuffer) continue;
    if (std::get<BufferRange>(dispatch.bindings[i]).buffer->host() != nullptr) return true;
  }
  return false;
}

class VulkanRecording final : public Recording {
 public:
  VulkanRecording(const std::shared_ptr<Context>& context, const CompletionPolicy& policy,
                  std::span<const Command> commands, RecordingKind kind)
      : context_(context),
        spin_(policy.spin),
        completion_(make_completion(*context, policy.kind_for(kind))),
        descriptors_(context, commands) {
    if (kind == RecordingKind::Timed) create_timestamps(count_of(commands) + 1);
    const VkCommandBufferUsageFlags usage =
        completion_->is_command() ? VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT : 0;
    buffer_.emplace(*context, usage, [&](VkCommandBuffer into) { record_all(into, commands); });
    context->check_validation();
  }

  ~VulkanRecording() override {
    try {
      if (may_be_pending_) context_->run_now();
    } catch (const std::exception&) {
      return;  // The commands themselves are known to be over.
    }
  }

  void submit() override { ticket_ = context_->submit(**buffer_, completion_->arm()); }

  void wait() override {
    const bool is_over = spin_until_over();
    // The validation layer learns of completion only from the queue's own signals.
    may_be_pending_ = is_over && completion_->is_command() && !context_->physical().instance.validates;
    if (!is_over || (completion_->is_command() && !may_be_pending_)) completion_->sleep();
    context_->note_finished(ticket_);
    context_->check_validation();
  }

  std::vector<std::array<double, 2>> times() override {
    if (timestamp_count_ == 0 || ticket_ == 0) fail("times are known only after a timed recording has run");
    const Context& vk = *context_;
    std::vector<std::uint64_t> ticks(timestamp_count_);
    check(vk.vkGetQueryPoolResults(vk.device(), *timestamps_, 0, timestamp_count_, ticks.size() * sizeof(ticks[0]),
                                   ticks.data(), sizeof(ticks[0]), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
          "read timestamps");
    const std::uint64_t valid_bits = ~std::uint64_t{0} >> (64 - vk.timestamp_bits());
    const double tick_us = vk.physical().limits().timestampPeriod / 1000.0;
    const auto time_us = [&](std::size_t i) {
      return static_cast<double>((ticks[i] - ticks[0]) & valid_bits) * tick_us;
    };
    std::vector<std::array<double, 2>> spans(ticks.size() - 1);
    for (std::size_t i = 0; i < spans.size(); ++i) spans[i] = {time_us(i), time_us(i + 1)};
    return spans;
  }

 private:
  bool spin_until_over() {
    const auto deadline = std::chrono::steady_clock::now() + spin_;
    while (!completion_->poll()) {
      if (std::chrono::steady_clock::now() >= deadline) return false;
    }
    return true;
  }

  void create_timestamps(std::uint32_t count) {
    const Context& vk = *context_;
    if (vk.timestamp_bits() == 0) fail("this Vulkan device has no timestamps to time kernels with");
    timestamp_count_ = count;
    timestamps_ = vk.create(vk.vkCreateQueryPool, vk.vkDestroyQueryPool,
                            VkQueryPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                                  .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                                  .queryCount = count});
  }

  void record_timestamp(VkCommandBuffer into, std::uint32_t index) const {
    if (timestamp_count_ == 0) return;
    if (index == 0) context_->vkCmdResetQueryPool(into, *timestamps_, 0, timestamp_count_);
    context_->vkCmdWriteTimestamp(into, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, *timestamps_, index);
  }

  void record_all(VkCommandBuffer into, std::span<const Command> commands) const {
    Accesses since_barrier;
    bool barrier_is_due = false;
    record_timestamp(into, 0);
    for (std::uint32_t i = 0; i < commands.size(); ++i) {
      if (std::holds_alternative<Barrier>(commands[i])) barrier_is_due = since_barrier.stages != 0;
      if (does_work(commands[i])) {
        if (std::exchange(barrier_is_due, false)) {
          context_->add_barrier(into, {since_barrier.stages, since_barrier.kinds & kWrites},
                                accesses_before_next_barrier(commands.subspan(i)));
          since_barrier = {};
        }
        record_work(into, commands[i], descriptors_.set_of(i));
        include(since_barrier, commands[i]);
      }
      record_timestamp(into, i + 1);
    }
    record_ending(into, commands);
  }

  void record_work(VkCommandBuffer into, const Command& command, const VkDescriptorSet& set) const {
    const Context& vk = *context_;
    if (const auto* dispatch = std::get_if<Dispatch>(&command)) {
      const VulkanKernel& kernel = kernel_of(*dispatch);
      vk.vkCmdBindPipeline(into, VK_PIPELINE_BIND_POINT_COMPUTE, kernel.pipeline());
      vk.vkCmdBindDescriptorSets(into, VK_PIPELINE_BIND_POINT_COMPUTE, kernel.layout(), 0, 1, &set, 0, nullptr);
      vk.vkCmdDispatch(into, dispatch->groups[0], dispatch->groups[1], dispatch->groups[2]);
    } else if (const auto* copy = std::get_if<CopyBytes>(&command)) {
      const VkBufferCopy region{static_cast<VkDeviceSize>(copy->source.offset),
                                static_cast<VkDeviceSize>(copy->destination.offset),
                                static_cast<VkDeviceSize>(copy->source.bytes)};
      vk.vkCmdCopyBuffer(into, handle_of(copy->source), handle_of(copy->destination), 1, &region);
    } else {
      const auto& [range, word] = std::get<FillWords>(command);
      vk.vkCmdFillBuffer(into, handle_of(range), range.offset, range.bytes, word);
    }
  }

  /// The host needs a barrier to see what was written for it. An event, unlike a fence, needs one for other writes too.
  void record_ending(VkCommandBuffer into, std::span<const Command> commands) const {
    Accesses before;
    Accesses after;
    for (const Command& command : commands) {
      if (completion_->is_command()) include(before, command);
      if (!writes_host_memory(command)) continue;
      include(before, command);
      after = {VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT};
    }
    if (completion_->is_command()) after.stages |= before.stages;
    if (before.stages != 0) context_->add_barrier(into, {before.stages, before.kinds & kWrites}, after);
    completion_->record_signal(into, before.stages != 0 ? before.stages : VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT);
  }

  std::shared_ptr<Context> context_;
  std::chrono::microseconds spin_;
  std::unique_ptr<Completion> completion_;
  Descriptors descriptors_;
  Owned<VkQueryPool> timestamps_;
  std::uint32_t timestamp_count_ = 0;
  std::optional<CommandBuffer> buffer_;
  std::uint64_t ticket_ = 0;
  bool may_be_pending_ = false;
};

}  // namespace

std::unique_ptr<Recording> make_recording(const std::shared_ptr<Context>& context, const CompletionPolicy& policy,
                                          std::span<const Command> commands, RecordingKind kind) {
  return std::make_unique<VulkanRecording>(context, policy, commands, kind);
}

}  // namespace recurra::gpu::vulkan
