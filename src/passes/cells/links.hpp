#pragma once

#include <cstddef>
#include <vector>

#include "graph/graph.hpp"
#include "passes/regions.hpp"

namespace recurra::cells {

/// Who writes and reads each tensor of a graph as built.
class Links {
 public:
  explicit Links(const Graph& graph);

  const Graph& graph() const { return graph_; }
  /// The node's position, or -1.
  int writer(const Value& value) const { return value ? writers_[value.tensor] : -1; }
  /// The node that wrote `value`, if it is of this kind.
  template <class Kind>
  const Node* written_by(const Value& value) const {
    const int position = writer(value);
    return position >= 0 && std::holds_alternative<Kind>(graph_.nodes[position].primitive) ? &graph_.nodes[position]
                                                                                           : nullptr;
  }
  /// Positions, each once.
  const std::vector<int>& readers(const Value& value) const { return readers_[value.tensor]; }
  /// Whether one node reads the value's tensor, and it is not an output.
  bool has_one_use(const Value& value) const;
  /// Whether the value is each element of its tensor, once, with no axis reversed.
  bool is_whole(const Value& value) const;
  /// The same elements before any copies, as far as views can follow.
  Value origin(Value value) const;

 private:
  const Graph& graph_;
  std::vector<int> writers_;
  std::vector<std::vector<int>> readers_;
  mutable std::vector<std::size_t> hints_;
};

}  // namespace recurra::cells
