#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "gpu/execution/location.hpp"
#include "gpu/execution/pipeline_store.hpp"

namespace recurra::gpu {

struct WeightRequest {
  Digest key;
  const Tensor* tensor = nullptr;
  const std::function<void(std::byte*)>* pack = nullptr;  ///< Null for a tensor that has a constant.
  bool as_image = false;
};

/// Constants and packed weights on the device. Each is kept while some plan holds it. Thread-safe.
class WeightStore {
 public:
  WeightStore(Device& device, PipelineStore& pipelines) : device_(device), pipelines_(pipelines) {}

  /// Packs and uploads what is not there yet.
  std::vector<std::shared_ptr<const Location>> acquire(std::span<const WeightRequest> requests);

 private:
  using Upload = std::pair<const WeightRequest*, std::shared_ptr<Location>>;
  void upload(std::span<const Upload> batch);
  void convert_to_images(std::span<const Upload> batch, std::vector<Command>& commands);

  Device& device_;
  PipelineStore& pipelines_;
  std::mutex mutex_;
  std::map<std::pair<Digest, bool>, std::weak_ptr<const Location>> stored_;
};

}  // namespace recurra::gpu
