#include "gpu/opencl/recording.hpp"

#include <algorithm>

#include "gpu/device/commands.hpp"
#include "gpu/opencl/steps.hpp"
#include "gpu/opencl/storage.hpp"
#include "graph/text.hpp"

namespace recurra::gpu::opencl {
namespace {

std::vector<Buffer*> buffers_of(const Command& command) {
  if (const auto* copy = std::get_if<CopyBytes>(&command)) return {copy->source.buffer, copy->destination.buffer};
  if (const auto* fill = std::get_if<FillWords>(&command)) return {fill->destination.buffer};
  std::vector<Buffer*> buffers;
  for (const auto& binding : std::get<Dispatch>(command).bindings) {
    if (const auto* range = std::get_if<BufferRange>(&binding)) buffers.push_back(range->buffer);
  }
  return buffers;
}

cl_ulong nanoseconds_at(cl_event event, cl_profiling_info moment) {
  cl_ulong time = 0;
  check(cl().clGetEventProfilingInfo(event, moment, sizeof(time), &time, nullptr), "read a command's time");
  return time;
}

/// The queue runs in order, so barriers need no step.
class OpenClRecording final : public Recording {
 public:
  OpenClRecording(std::shared_ptr<Context> context, std::span<const Command> commands, bool timed)
      : context_(std::move(context)), has_step_(commands.size()) {
    for (std::size_t i = 0; i < commands.size(); ++i) {
      has_step_[i] = does_work(commands[i]);
      if (!has_step_[i]) continue;
      steps_.push_back(make_step(*context_, commands[i]));
      for (Buffer* buffer : buffers_of(commands[i])) note_if_mailbox(buffer);
    }
    for (const Reply& reply : replies_) {
      const std::int64_t bytes = reply.contents->bytes();
      steps_.push_back(make_step(*context_, CopyBytes{{reply.mailbox, 0, bytes}, {reply.contents.get(), 0, bytes}}));
    }
    events_.resize(steps_.size());
    // Profiling slows every command of a queue, so it has a queue of its own.
    if (timed) timing_queue_ = context_->create_queue(CL_QUEUE_PROFILING_ENABLE);
  }

  void submit() override {
    const std::lock_guard lock(context_->submitting);
    if (!timing_queue_) return enqueue(context_->queue.get());
    check_finished(cl().clFinish(context_->queue.get()));
    enqueue(timing_queue_.get());
    check_finished(cl().clFinish(timing_queue_.get()));
  }

  void wait() override {
    cl_event last = events_.empty() ? nullptr : events_.back().get();
    check_finished(last != nullptr ? cl().clWaitForEvents(1, &last) : cl().clFinish(context_->queue.get()));
    if (replies_.empty()) return;
    const std::lock_guard lock(context_->submitting);
    for (const Reply& reply : replies_) reply.mailbox->receive(reply.ticket, reply.contents->host());
  }

  std::vector<std::array<double, 2>> times() override {
    if (!timing_queue_ || (!events_.empty() && !events_[0]))
      fail("times are known only after a timed recording has run");
    const cl_ulong origin = events_.empty() ? 0 : nanoseconds_at(events_[0].get(), CL_PROFILING_COMMAND_START);
    const auto time_us = [&](std::size_t step, cl_profiling_info moment) {
      return static_cast<double>(std::max(origin, nanoseconds_at(events_[step].get(), moment)) - origin) / 1000;
    };
    std::vector<std::array<double, 2>> spans;
    std::array<double, 2> span = {0, 0};
    std::size_t step = 0;
    for (const bool has_step : has_step_) {
      span[0] = has_step ? time_us(step, CL_PROFILING_COMMAND_START) : span[1];
      if (has_step) span[1] = time_us(step++, CL_PROFILING_COMMAND_END);
      spans.push_back(span);
    }
    return spans;
  }

 private:
  struct Reply {
    Mailbox* mailbox;
    std::unique_ptr<PinnedBuffer> contents;
    std::uint64_t ticket = 0;
  };

  void note_if_mailbox(Buffer* buffer) {
    auto* mailbox = dynamic_cast<Mailbox*>(buffer);
    const auto is_known = [&](const Reply& reply) { return reply.mailbox == mailbox; };
    if (mailbox == nullptr || std::any_of(replies_.begin(), replies_.end(), is_known)) return;
    const auto bytes = static_cast<std::int64_t>(padded_size(mailbox->bytes()));
    replies_.push_back({mailbox, std::make_unique<PinnedBuffer>(context_, bytes)});
  }

  void enqueue(cl_command_queue queue) {
    try {
      for (Reply& reply : replies_) reply.ticket = reply.mailbox->send_changes(queue);
      for (std::size_t i = 0; i < steps_.size(); ++i) {
        const bool needs_event = timing_queue_ || (i + 1 == steps_.size() && !context_->waits_for_queue);
        cl_event event = nullptr;
        steps_[i](queue, needs_event ? &event : nullptr);
        events_[i].reset(event);
      }
      check(cl().clFlush(queue), "start its work");
    } catch (const Error&) {
      check_finished(cl().clFinish(queue));  // The caller may free memory that the earlier steps use.
      throw;
    }
  }

  std::shared_ptr<Context> context_;
  Owned<cl_command_queue> timing_queue_;
  std::vector<bool> has_step_;  ///< For each command.
  std::vector<Reply> replies_;
  std::vector<Step> steps_;
  std::vector<Owned<cl_event>> events_;  ///< For each step, where one was asked for.
};

}  // namespace

std::unique_ptr<Recording> make_recording(const std::shared_ptr<Context>& context, std::span<const Command> commands,
                                          bool timed) {
  return std::make_unique<OpenClRecording>(context, commands, timed);
}

}  // namespace recurra::gpu::opencl
