#include "cpu/cpu_executable.hpp"

#include <chrono>

#include "graph/text.hpp"

namespace recurra::cpu {

CpuExecutable::CpuExecutable(std::shared_ptr<const Graph> graph,
                             std::vector<std::shared_ptr<PersistentMemory>> persistent, const StepOptions& options)
    : graph_(std::move(graph)),
      persistent_(std::move(persistent)),
      program_(*graph_, options),
      inputs_(graph_->inputs.size()),
      outputs_(graph_->outputs.size()) {
  for (std::size_t index = 0; index < graph_->persistent.size(); ++index) {
    program_.bind(graph_->persistent[index], dynamic_cast<CpuMemory&>(*persistent_.at(index)).buffer.data());
  }
}

void CpuExecutable::run(std::span<const void* const> inputs, std::span<void* const> outputs) {
  for (std::size_t index = 0; index < inputs_.size(); ++index)
    program_.bind(graph_->inputs[index].tensor, inputs[index]);
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    program_.bind(graph_->outputs[index].tensor, outputs[index]);
  }
  program_.run();
}

std::byte* CpuExecutable::own_memory(AlignedBuffer& buffer, const Value& value) const {
  if (buffer.data() == nullptr) buffer = AlignedBuffer::zeros(graph_->tensor(value).bytes());
  return buffer.data();
}

std::byte* CpuExecutable::input_memory(std::size_t input) { return own_memory(inputs_[input], graph_->inputs[input]); }

const std::byte* CpuExecutable::output_memory(std::size_t output) {
  return own_memory(outputs_[output], graph_->outputs[output]);
}

void CpuExecutable::bind_own_memory() {
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    program_.bind(graph_->inputs[index].tensor, input_memory(index));
  }
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    program_.bind(graph_->outputs[index].tensor, output_memory(index));
  }
}

void CpuExecutable::start(Transfers /*transfers*/) {
  bind_own_memory();
  program_.run();
}

std::vector<LaunchReport> CpuExecutable::launches() const {
  std::vector<LaunchReport> reports;
  for (const Node& node : graph_->nodes) {
    const Step& step = *program_.steps()[reports.size()];
    auto [kernel, reason] = step.describe();
    if (step.threads() > 1) reason += text("; {} threads", step.threads());
    reports.push_back({.primitive = primitive_name(node.primitive),
                       .kernel = std::move(kernel),
                       .sizes = describe_sizes(node),
                       .reason = std::move(reason),
                       .origins = node.origins});
  }
  return reports;
}

std::vector<LaunchReport> CpuExecutable::profile() {
  std::vector<LaunchReport> reports = launches();
  bind_own_memory();
  const auto start = std::chrono::steady_clock::now();
  double now = 0;
  for (std::int64_t index = 0; index < std::ssize(reports); ++index) {
    reports[index].start_us = now;
    program_.run({index, 1});
    now = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
    reports[index].duration_us = now - reports[index].start_us;
  }
  return reports;
}

std::int64_t CpuExecutable::memory_bytes() const {
  std::int64_t bytes = program_.memory_bytes();
  for (const AlignedBuffer& buffer : inputs_) bytes += buffer.size();
  for (const AlignedBuffer& buffer : outputs_) bytes += buffer.size();
  return bytes;
}

}  // namespace recurra::cpu
