#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/builder.hpp"

namespace recurra::cells {

/// Nodes that give way to one Recurrence.
struct Group {
  std::vector<int> nodes;
  std::vector<Value> needs;  ///< What the replacement reads. Absent values are ignored.
  std::vector<std::string_view> origins;

  /// Adds a node, with its origins.
  void add(const Graph& graph, int position);
};

/// Builds a graph again, in which some tensors have stand-ins.
class Rewriter {
 public:
  Rewriter(const Graph& graph, TraceHost& host);

  Builder& builder() { return builder_; }
  /// A value of the old graph in the new one. An absent one stays absent.
  Value current(const Value& old);
  /// From now on `now` serves for the elements of `old`, if that is present.
  void replace(const Value& old, const Value& now);
  /// Builder::recurrence, for a group.
  RecurrenceResult recurrence(const Group& group, Recurrence stack, const Value& x, const Value& lengths,
                              std::span<const CellState> initial);

  /// Carries a node over as it is.
  void keep(Node node);
  Graph finish();

 private:
  struct StandIn {
    View old;
    Value now;
  };

  Value own_tensor(const Value& old);

  const Graph& graph_;
  Builder builder_;
  std::vector<TensorId> tensors_;
  std::unordered_map<TensorId, std::vector<StandIn>> stand_ins_;
};

/// Calls `build` with the number of each group that the outputs need, and keeps the other nodes that they need.
/// A group whose replacement would depend on its own results is left as it was.
Graph rewrite(Graph& graph, TraceHost& host, const std::vector<Group>& groups,
              const std::function<void(Rewriter&, std::size_t)>& build);

}  // namespace recurra::cells
