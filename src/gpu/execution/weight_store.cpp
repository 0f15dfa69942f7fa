#include "gpu/execution/weight_store.hpp"

#include <cstring>

#include "cpu/parallel_copy.hpp"
#include "gpu/codegen/terms.hpp"
#include "gpu/execution/command_list.hpp"
#include "gpu/kernels/candidates.hpp"
#include "gpu/kernels/launch_helpers.hpp"

namespace recurra::gpu {
namespace {

/// Bounds the pinned memory that uploading takes, unless one tensor is larger.
constexpr std::int64_t kBatchBytes = 32 << 20;

void write_contents(const WeightRequest& request, std::byte* staging) {
  const auto bytes = static_cast<std::size_t>(request.tensor->bytes());
  std::memset(staging + bytes, 0, padded_bytes(request.tensor->bytes()) - bytes);
  if (bytes == 0) return;
  if (request.pack == nullptr) return cpu::parallel_copy(staging, request.tensor->constant->data(), bytes);
  // Staging memory may be uncached, and packing jumps about in it.
  std::vector<std::byte> packed(bytes);
  (*request.pack)(packed.data());
  cpu::parallel_copy(staging, packed.data(), bytes);
}

}  // namespace

std::vector<std::shared_ptr<const Location>> WeightStore::acquire(std::span<const WeightRequest> requests) {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<const Location>> locations;
  std::vector<Upload> batch;
  std::int64_t batch_bytes = 0;
  for (const WeightRequest& request : requests) {
    std::weak_ptr<const Location>& stored = stored_[{request.key, request.as_image}];
    if (locations.emplace_back(stored.lock())) continue;
    const std::int64_t bytes = padded_bytes(request.tensor->bytes());
    if (batch_bytes + bytes > kBatchBytes) {
      upload(std::exchange(batch, {}));
      batch_bytes = 0;
    }
    // If an upload fails, nothing else holds these, so their entries expire.
    stored = locations.back() = batch.emplace_back(&request, std::make_shared<Location>()).second;
    batch_bytes += bytes;
  }
  if (batch.empty()) return locations;
  upload(batch);
  std::erase_if(stored_, [](const auto& entry) { return entry.second.expired(); });
  return locations;
}

void WeightStore::upload(std::span<const Upload> batch) {
  if (batch.empty()) return;
  std::int64_t total = 0;
  for (const auto& [request, location] : batch) total += padded_bytes(request->tensor->bytes());
  const std::shared_ptr<Buffer> staging = device_.allocate(total, Memory::Upload);
  std::vector<Command> commands;
  std::int64_t offset = 0;
  for (const auto& [request, location] : batch) {
    const std::int64_t bytes = padded_bytes(request->tensor->bytes());
    location->buffer = device_.allocate(bytes, Memory::Device);
    write_contents(*request, staging->host() + offset);
    commands.emplace_back(CopyBytes{{staging.get(), offset, bytes}, location->range({0, bytes})});
    offset += bytes;
  }
  convert_to_images(batch, commands);
  run_once(commands, device_);
  for (const auto& [request, location] : batch) {
    if (location->image) location->buffer.reset();
  }
}

void WeightStore::convert_to_images(std::span<const Upload> batch, std::vector<Command>& commands) {
  const Capabilities& device = device_.capabilities();
  const std::size_t copies = commands.size();
  for (const auto& [request, location] : batch) {
    if (!request->as_image) continue;
    if (commands.size() == copies) commands.emplace_back(Barrier{});
    location->image = allocate_image_for(*request->tensor, device_);
    // Tensor 0 is the buffer, and tensor 1 the image.
    const View whole = View::dense({request->tensor->count});
    const Formula copy = {
        "", {{0, DataType::Float32, whole}}, identity_expression(Element::F32), {{1, DataType::Float32, whole}}, {1},
        0};
    const Launch launch = map_launch(copy, usual_threads(device), device);
    const GeneratedKernel kernel = generate(launch, {*request->tensor, *request->tensor}, {false, true}, device);
    Dispatch dispatch = {pipelines_.acquire({&kernel, 1})[0], {}, kernel.arguments};
    for (const Binding& binding : kernel.bindings) dispatch.bindings.push_back(location->bind(binding));
    add_dispatches(std::move(dispatch), launch.groups, launch.arguments.size(), device, commands);
  }
}

}  // namespace recurra::gpu
