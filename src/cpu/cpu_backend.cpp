#include "cpu/cpu_backend.hpp"

#include <mutex>

#include "cpu/cost.hpp"
#include "cpu/cpu_executable.hpp"
#include "cpu/expression/elementwise.hpp"
#include "cpu/kernels/product.hpp"
#include "cpu/platform/processor.hpp"
#include "cpu/product/weight_cache.hpp"
#include "graph/text.hpp"

namespace recurra::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const BackendOptions& options) : options_{&weights_, options.precision} {
    // More threads than cores would only take turns.
    const int cores = options.threads == 1 ? 1 : usable_cores();
    const std::int64_t forced = options.debug.integer("cpu_split", 0);
    const std::int64_t threads = forced > 0 ? forced : options.threads > 0 ? std::min(options.threads, cores) : cores;
    options_.threads = static_cast<int>(std::min<std::int64_t>(threads, kMaxThreads));
    options_.always_split = forced > 0;
    options_.crosses = options.debug.integer("cpu_crossed", has_separate_adders() ? 1 : 0) != 0;
    options_.fixed_point_bytes = options.debug.integer("cpu_fixed_point_bytes", -1);
  }

  const DeviceDescription& device() const override {
    // It reads several of the system's files, which would be a tenth of a small model's loading.
    std::call_once(described_, [this] { device_ = describe_device(); });
    return device_;
  }
  FusionLimits fusion_limits() const override { return {.tensors_per_node = kMaxExpressionValues}; }
  std::shared_ptr<PersistentMemory> allocate(std::int64_t bytes) override { return std::make_shared<CpuMemory>(bytes); }

  std::unique_ptr<Executable> compile(std::shared_ptr<const Graph> graph,
                                      std::vector<std::shared_ptr<PersistentMemory>> persistent,
                                      bool check_indices) override {
    StepOptions options = options_;
    options.check_indices = check_indices;
    return std::make_unique<CpuExecutable>(std::move(graph), std::move(persistent), options);
  }

  double estimate_us(const Graph& graph, Transfers /*transfers*/) override { return graph_us(graph, options_); }

 private:
  mutable std::once_flag described_;
  mutable DeviceDescription device_;
  WeightCache weights_;
  StepOptions options_;
};

}  // namespace

DeviceDescription describe_device() {
  const ProductKernels& kernels = product_kernels();
  return {.id = "cpu",
          .name = text("{} ({})", processor_name(), kernels.target),
          .capabilities = {{"threads", usable_cores()}, {"vector_bits", kernels.lanes * 32}}};
}

std::shared_ptr<Backend> make_backend(const BackendOptions& options) { return std::make_shared<CpuBackend>(options); }

std::vector<ConstantPtr> evaluate(const Graph& graph) {
  Program program(graph, {});
  std::vector<ConstantPtr> results;
  results.reserve(graph.outputs.size());
  for (const Value& output : graph.outputs) {
    const Tensor& tensor = graph.tensor(output);
    auto memory = std::make_shared<AlignedBuffer>(AlignedBuffer::populated(tensor.bytes()));
    program.bind(output.tensor, memory->data());
    results.push_back(std::make_shared<const Constant>(tensor.element, tensor.count, memory->data(), memory));
  }
  program.run();
  return results;
}

}  // namespace recurra::cpu
