#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gpu/codegen/bindings.hpp"
#include "gpu/schedule/selection.hpp"

namespace recurra::gpu {

/// How one node, or a part or helper of one, is run.
struct Choice {
  const Node* node = nullptr;
  Selection selection;
};

/// A launch, or without one a fill. Steps may share a launch's description.
struct Step {
  int choice = 0;
  int launch = -1;
  std::vector<std::uint32_t> arguments;
  Dims offsets;  ///< Where the launch's operands start for this step. Empty if it is where the description says.
  std::array<std::int64_t, 3> groups = {};
  double estimate_us = 0;
  Value filled;
  std::uint32_t word = 0;
};

struct PackedWeights {
  Digest key;
  std::function<void(std::byte*)> pack;
};

/// A graph as launches, before any memory or pipeline exists. It refers to the nodes of the graph that it came from.
struct Plan {
  Plan(const Capabilities& device, BackendOptions chosen)
      : options(std::move(chosen)), target{device, options, graph} {}
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  BackendOptions options;
  Graph graph;  ///< The tensors, with scratch and weights added, and the edges. It has no nodes.
  Target target;
  std::deque<Node> added_nodes;
  std::deque<Choice> choices;
  std::vector<Launch> launches;
  std::vector<Step> steps;
  std::map<TensorId, PackedWeights> weights;
  std::map<std::string, TensorId> kept;
  ImageFlags images;
};

struct PlanRequest {
  Storage storage = Storage::Buffer;  ///< Never Auto.
  /// Whether inputs and outputs, which arrive and leave in buffers, become images too.
  bool converts_edges = false;
  bool check_indices = true;
  bool may_use_matrix_units = true;
  SelectionRules rules;
};

std::unique_ptr<Plan> make_plan(const Graph& graph, const Capabilities& device, const BackendOptions& options,
                                const PlanRequest& request);

/// How long a submission may be estimated to take: far below the watchdog, and short enough for Ctrl-C.
double submission_budget_us(const Target& target);

}  // namespace recurra::gpu
