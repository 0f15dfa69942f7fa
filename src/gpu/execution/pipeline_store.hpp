#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "gpu/codegen/generator.hpp"

namespace recurra::gpu {

/// Pipelines by their kernels' keys, so that a new plan neither joins nor hashes whole sources. Thread-safe.
class PipelineStore {
 public:
  explicit PipelineStore(Device& device) : device_(device) {}

  /// Compiles those that are new, together. They live as long as the store.
  std::vector<const Pipeline*> acquire(std::span<const GeneratedKernel> kernels);

 private:
  Device& device_;
  std::mutex mutex_;
  std::map<Digest, std::shared_ptr<const Pipeline>> pipelines_;
};

}  // namespace recurra::gpu
