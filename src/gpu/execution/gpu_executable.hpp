#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "gpu/execution/edge.hpp"
#include "gpu/execution/program.hpp"

namespace recurra::gpu {

/// What a run does when a kernel gives up, as one does whose wait for another workgroup has run out.
enum class Recovery : std::uint8_t { OtherKernels, None };

class GpuExecutable final : public Executable {
 public:
  GpuExecutable(std::shared_ptr<Context> context, std::shared_ptr<const Graph> graph, std::vector<Location> persistent,
                PlanRequest request, Recovery recovery = Recovery::OtherKernels);
  ~GpuExecutable() override { in_flight_.abandon(); }
  GpuExecutable(const GpuExecutable&) = delete;
  GpuExecutable& operator=(const GpuExecutable&) = delete;

  void run(std::span<const void* const> inputs, std::span<void* const> outputs) override;
  std::byte* input_memory(std::size_t input) override { return inputs_.host(input); }
  void upload(std::size_t input) override { transfer(inputs_, input); }
  void start(Transfers transfers) override;
  void finish() override;
  void download(std::size_t output) override { transfer(outputs_, output); }
  const std::byte* output_memory(std::size_t output) override { return outputs_.host(output); }

  std::vector<LaunchReport> launches() const override;
  std::vector<LaunchReport> profile() override;
  std::int64_t memory_bytes() const override;

  /// Sets every word of the outputs on the device, so that one which a run leaves alone can be told.
  void fill_outputs(std::uint32_t word);

 private:
  /// The ways to record the program: any sum of these.
  enum Extra : std::uint8_t { kUploads = 1, kDownloads = 2, kTimed = 4 };
  using Recordings = std::vector<std::unique_ptr<Recording>>;

  void prepare();
  const Recordings& recordings(unsigned extras);
  void begin(unsigned extras);
  void submit_next();
  /// Rules out the kernels that can fail in this way. False if there is no way round the failure.
  bool rule_out(Failure failure);
  void wait_for_run();
  void transfer(Edge& edge, std::size_t value);
  /// Whatever `work` throws, nothing is left running.
  template <class Work>
  void guarded(const Work& work);

  std::shared_ptr<Context> context_;
  std::shared_ptr<const Graph> graph_;
  std::vector<Location> persistent_;
  PlanRequest request_;
  Recovery recovery_;
  Edge inputs_;
  Edge outputs_;
  std::unique_ptr<Program> program_;
  std::array<Recordings, kTimed + 1> recordings_;

  InFlight in_flight_;
  unsigned extras_ = 0;        ///< Of the current run.
  std::size_t submitted_ = 0;  ///< How many of its submissions have gone.
};

}  // namespace recurra::gpu
