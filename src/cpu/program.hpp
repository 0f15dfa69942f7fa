#pragma once

#include <memory>
#include <vector>

#include "cpu/step.hpp"

namespace recurra::cpu {

/// A graph's steps, with the memory for its temporaries. The graph must outlive it.
class Program {
 public:
  Program(const Graph& graph, const StepOptions& options);

  /// Says where an Input, Output or Persistent tensor is, until further notice.
  void bind(TensorId tensor, const void* memory) { tensors_.bind(tensor, memory); }
  /// One for each node.
  const std::vector<std::unique_ptr<Step>>& steps() const { return steps_; }
  void run() { run({0, std::ssize(steps_)}); }
  void run(Range steps);
  std::int64_t memory_bytes() const { return memory_.size(); }

 private:
  std::vector<std::unique_ptr<Step>> steps_;
  TensorTable tensors_;
  AlignedBuffer memory_;
  RunState state_;
};

}  // namespace recurra::cpu
