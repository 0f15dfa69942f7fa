#include "gpu/execution/pipeline_store.hpp"

namespace recurra::gpu {

std::vector<const Pipeline*> PipelineStore::acquire(std::span<const GeneratedKernel> kernels) {
  std::map<Digest, const GeneratedKernel*> missing;
  std::unique_lock lock(mutex_);
  for (const GeneratedKernel& kernel : kernels) {
    if (!pipelines_.contains(kernel.key)) missing.emplace(kernel.key, &kernel);
  }
  if (!missing.empty()) {
    lock.unlock();
    std::vector<KernelSource> sources;
    sources.reserve(missing.size());
    for (const auto& [key, kernel] : missing) sources.push_back(kernel->source());
    const auto compiled = device_.compile(sources);
    lock.lock();
    auto pipeline = compiled.begin();
    for (const auto& [key, kernel] : missing) pipelines_.emplace(key, *pipeline++);
  }
  std::vector<const Pipeline*> found;
  found.reserve(kernels.size());
  for (const GeneratedKernel& kernel : kernels) found.push_back(pipelines_.at(kernel.key).get());
  return found;
}

}  // namespace recurra::gpu
