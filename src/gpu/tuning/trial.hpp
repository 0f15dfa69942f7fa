#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gpu/execution/gpu_executable.hpp"

namespace recurra::gpu {

/// A graph with random inputs and the CPU's results for them, against which ways of running it are checked and timed.
class Trial {
 public:
  /// Of one node, whose operands become inputs and outputs but for constants.
  static Trial of_node(const Node& node, const Graph& graph);
  /// Of a whole graph. Its state starts at zero, and is not the caller's.
  static Trial of_graph(std::shared_ptr<const Graph> graph);

  const Graph& graph() const { return *graph_; }

  struct Outcome {
    double microseconds = 0;  ///< From submission to completion, at best.
    std::string fault;        ///< Why the time does not count, or nothing.
  };
  Outcome measure(const std::shared_ptr<Context>& context, const PlanRequest& request) const;

 private:
  /// `compared` has a view of each output.
  Trial(std::shared_ptr<const Graph> graph, std::vector<Value> compared);
  /// Runs once, and says how the results are wrong, if they are.
  std::string check(GpuExecutable& executable, Precision precision) const;

  std::shared_ptr<const Graph> graph_;
  std::vector<Value> compared_;
  std::unique_ptr<Executable> trusted_;  ///< It has run, and holds the inputs and the results.
};

}  // namespace recurra::gpu
