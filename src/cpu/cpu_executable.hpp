#pragma once

#include <memory>
#include <vector>

#include "cpu/program.hpp"
#include "plan/backend.hpp"

namespace recurra::cpu {

struct CpuMemory final : PersistentMemory {
  explicit CpuMemory(std::int64_t bytes) : buffer(AlignedBuffer::zeros(bytes)) {}
  AlignedBuffer buffer;
};

/// The host's memory is the device's, so nothing is ever transferred. Memory for inputs and outputs is allocated only
/// when it is asked for: run() works on the caller's.
class CpuExecutable final : public Executable {
 public:
  CpuExecutable(std::shared_ptr<const Graph> graph, std::vector<std::shared_ptr<PersistentMemory>> persistent,
                const StepOptions& options);

  void run(std::span<const void* const> inputs, std::span<void* const> outputs) override;
  std::byte* input_memory(std::size_t input) override;
  void upload(std::size_t /*input*/) override {}
  void start(Transfers /*transfers*/) override;
  void finish() override {}
  void download(std::size_t /*output*/) override {}
  const std::byte* output_memory(std::size_t output) override;
  std::vector<LaunchReport> launches() const override;
  std::vector<LaunchReport> profile() override;
  std::int64_t memory_bytes() const override;

 private:
  std::byte* own_memory(AlignedBuffer& buffer, const Value& value) const;
  void bind_own_memory();

  std::shared_ptr<const Graph> graph_;
  std::vector<std::shared_ptr<PersistentMemory>> persistent_;
  Program program_;
  std::vector<AlignedBuffer> inputs_;
  std::vector<AlignedBuffer> outputs_;
};

}  // namespace recurra::cpu
