#include "gpu/gpu_backend.hpp"

#include <algorithm>

#include "gpu/execution/gpu_executable.hpp"
#include "gpu/tuning/problem_key.hpp"
#include "gpu/tuning/tuner.hpp"

namespace recurra::gpu {
namespace {

/// How fast the host copies between the caller's arrays and pinned memory: one thread, and several.
constexpr double kSmallCopyGbPerS = 10;
constexpr double kLargeCopyGbPerS = 25;
constexpr double kLargeCopyBytes = 1 << 20;
/// A copy over the bus, with its barrier, starts as slowly as this many launches.
constexpr double kCopyLaunches = 2;

double transfer_us(const Graph& graph, std::span<const Value> values, const Capabilities& device) {
  double bytes = 0;
  for (const Value& value : values) bytes += static_cast<double>(graph.tensor(value).bytes());
  const double small = std::min(bytes, kLargeCopyBytes);
  if (device.shares_host_memory) return (small / kSmallCopyGbPerS + (bytes - small) / kLargeCopyGbPerS) / 1e3;
  // Past the first piece, the host's copy and the bus overlap.
  const double first_us = small / kSmallCopyGbPerS / 1e3 + small / device.transfer_gb_per_s / 1e3;
  return kCopyLaunches * device.launch_us + first_us +
         (bytes - small) / std::min(kLargeCopyGbPerS, device.transfer_gb_per_s) / 1e3;
}

class GpuBackend final : public Backend {
 public:
  GpuBackend(DeviceDescription description, const BackendOptions& options, CandidateSource candidates)
      : description_(std::move(description)),
        context_(std::make_shared<Context>(open_device(description_.id, options.debug), options)),
        winners_(std::make_shared<Winners>(Winners::default_file(), context_->capabilities().identity)),
        candidates_(std::move(candidates)) {}

  const DeviceDescription& device() const override { return description_; }

  FusionLimits fusion_limits() const override {
    FusionLimits limits;
    limits.tensors_per_node = std::min(limits.tensors_per_node, context_->capabilities().max_buffers);
    limits.write_in_place = untuned_storage() != Storage::Image;
    return limits;
  }

  std::shared_ptr<PersistentMemory> allocate(std::int64_t bytes) override {
    return std::make_shared<PersistentBuffer>(*context_->device, bytes);
  }

  std::unique_ptr<Executable> compile(std::shared_ptr<const Graph> graph,
                                      std::vector<std::shared_ptr<PersistentMemory>> persistent,
                                      bool check_indices) override {
    if (context_->options.tune) tune(graph);
    std::vector<Location> state;
    state.reserve(persistent.size());
    for (const auto& memory : persistent) state.push_back(dynamic_cast<const PersistentBuffer&>(*memory).location);
    PlanRequest request = request_for(*graph);
    request.check_indices = check_indices;
    return std::make_unique<GpuExecutable>(context_, std::move(graph), std::move(state), std::move(request));
  }

  double estimate_us(const Graph& graph, Transfers transfers) override {
    const Capabilities& device = context_->capabilities();
    const SelectionRules rules = request_for(graph).rules;
    double total = device.submit_us;
    for (const Node& node : graph.nodes) {
      total += select_candidate(node, {device, context_->options, graph}, rules).usable[0].estimate_us;
    }
    if (transfers == Transfers::None) return total;
    return total + transfer_us(graph, graph.inputs, device) + transfer_us(graph, graph.outputs, device);
  }

 private:
  bool has_images() const {
    return context_->capabilities().max_images > 0 && context_->capabilities().max_written_images > 0;
  }
  bool chooses_storage() const { return context_->options.storage == Storage::Auto && has_images(); }

  // Adreno caches only what is read as a texture. Elsewhere buffers are at least as fast.
  Storage untuned_storage() const {
    if (!has_images()) return Storage::Buffer;
    if (!chooses_storage()) return context_->options.storage;
    return context_->capabilities().vendor == "qualcomm" ? Storage::Image : Storage::Buffer;
  }

  std::optional<std::string> tuned_storage(const Graph& graph) const {
    return winners_->find(storage_key({context_->capabilities(), context_->options, graph}));
  }

  PlanRequest request_for(const Graph& graph) const {
    PlanRequest request = {untuned_storage(), context_->options.storage == Storage::Image};
    request.rules = {candidates_, {}, stall_refusal(context_->capabilities())};
    if (winners_->empty() && !context_->options.tune) return request;
    request.rules.tuned = [winners = winners_](const Node& node, const Target& target) {
      return winners->find(problem_key(node, target)).value_or("");
    };
    if (const auto tuned = chooses_storage() ? tuned_storage(graph) : std::nullopt; tuned && !tuned->empty()) {
      request.storage = *tuned == "image" ? Storage::Image : Storage::Buffer;
    }
    return request;
  }

  void tune(const std::shared_ptr<const Graph>& graph) {
    // Trials that ran at once would disturb each other's times.
    const std::lock_guard lock(tuning_);
    tune_nodes(context_, *graph, request_for(*graph), *winners_);
    if (!chooses_storage() || graph->nodes.empty() || tuned_storage(*graph)) return;
    tune_storage(context_, graph, request_for(*graph), *winners_);
    tune_nodes(context_, *graph, request_for(*graph), *winners_);
  }

  DeviceDescription description_;
  std::shared_ptr<Context> context_;
  std::shared_ptr<Winners> winners_;
  CandidateSource candidates_;
  std::mutex tuning_;
};

}  // namespace

std::shared_ptr<Backend> make_backend(const DeviceDescription& device, const BackendOptions& options) {
  return make_backend(device, options, built_in_candidates);
}

std::shared_ptr<Backend> make_backend(const DeviceDescription& device, const BackendOptions& options,
                                      CandidateSource candidates) {
  return std::make_shared<GpuBackend>(device, options, std::move(candidates));
}

}  // namespace recurra::gpu
