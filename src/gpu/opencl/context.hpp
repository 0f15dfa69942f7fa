#pragma once

#include <mutex>

#include "gpu/opencl/physical_device.hpp"

namespace recurra::gpu::opencl {

/// An open device with its one queue, which runs commands in order.
struct Context {
  Context(PhysicalDevice physical_device, const DebugSettings& debug);

  Owned<cl_command_queue> create_queue(cl_command_queue_properties properties) const;

  const PhysicalDevice device;
  /// RECURRA_DEBUG=completion=finish waits for the whole queue rather than for an event.
  const bool waits_for_queue;
  const Owned<cl_context> handle;
  const Owned<cl_command_queue> queue;
  /// Keeps one submission's commands together, and guards the mailboxes.
  std::mutex submitting;
};

}  // namespace recurra::gpu::opencl
