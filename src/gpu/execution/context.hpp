#pragma once

#include <memory>
#include <utility>

#include "gpu/execution/pipeline_store.hpp"
#include "gpu/execution/weight_store.hpp"
#include "plan/backend.hpp"

namespace recurra::gpu {

/// What a session's executables share.
struct Context {
  Context(std::shared_ptr<Device> opened, BackendOptions chosen)
      : device(std::move(opened)), options(std::move(chosen)), pipelines(*device), weights(*device, pipelines) {}

  const Capabilities& capabilities() const { return device->capabilities(); }
  /// Whether RECURRA_DEBUG leaves a fast path on.
  bool allows(std::string_view fast_path) const { return options.debug.integer(fast_path, 1) != 0; }

  std::shared_ptr<Device> device;
  BackendOptions options;
  PipelineStore pipelines;
  WeightStore weights;
};

struct PersistentBuffer final : PersistentMemory {
  /// Starts as zeros.
  PersistentBuffer(Device& device, std::int64_t bytes)
      : location{device.allocate(padded_bytes(bytes), Memory::Device)} {
    const Command clear = FillWords{location.range({0, padded_bytes(bytes)}), 0};
    run_once({&clear, 1}, device);
  }

  Location location;
};

}  // namespace recurra::gpu
