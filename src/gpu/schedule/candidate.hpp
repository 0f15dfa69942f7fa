#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "gpu/codegen/launch.hpp"
#include "gpu/device/device.hpp"
#include "graph/graph.hpp"
#include "plan/backend.hpp"

namespace recurra::gpu {

/// What kernels are chosen for.
struct Target {
  const Capabilities& device;
  const BackendOptions& options;
  const Graph& graph;
  /// False once a kernel has met an operand beyond the range of fp16.
  bool may_use_matrix_units = true;
};

/// Takes a node's work in order. It places barriers wherever two steps touch the same memory and one writes.
class Schedule {
 public:
  virtual ~Schedule() = default;
  /// A dense tensor with unspecified contents that lives as long as the node's steps.
  virtual Value scratch(DataType type, Dims shape) = 0;
  /// Dense words that are zeros before the plan's first run, and keep what launches leave in them, from run to run.
  /// All who give the same key get the same words.
  virtual Value kept(const std::string& key, std::int64_t words) = 0;
  /// A dense constant that every plan of the session shares. `pack` gets zeroed memory, and is called at most once,
  /// before the executable is returned, and only if nothing is stored under `key`.
  virtual Value weights(Digest key, DataType type, Dims shape, std::function<void(std::byte*)> pack) = 0;
  /// Sets every word of a contiguous value.
  virtual void fill(const Value& value, std::uint32_t word) = 0;
  virtual void launch(Launch launch) = 0;
  /// Runs a node of the caller's making, such as a product into scratch. Its operands may have any size.
  virtual void run(const Node& node) = 0;
};

/// One way to run a node. The selector takes the lowest estimate; the tuner times the most promising ones.
struct Candidate {
  std::string kernel;  ///< RECURRA_DEBUG=<primitive>=<kernel> forces it wherever it is not refused.
  std::vector<std::pair<std::string, int>> parameters;
  std::string refusal;  ///< Why it cannot run this node here. Empty if it can.
  double estimate_us = 0;
  /// Workgroups wait for each other. It is chosen only where groups_run_together, or when forced, and never again
  /// on a device where a wait ran out.
  bool may_stall = false;
  std::function<void(Schedule&)> emit;  ///< May refer to the node and the target.
};

/// Every operand of `node` fits one binding.
std::vector<Candidate> matmul_candidates(const Node& node, const Target& target);
/// Takes operands of any size.
std::vector<Candidate> recurrence_candidates(const Node& node, const Target& target);

}  // namespace recurra::gpu
