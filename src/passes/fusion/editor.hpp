#pragma once

#include <optional>
#include <set>
#include <vector>

#include "graph/graph.hpp"

namespace recurra::fusion {

/// A graph whose nodes are replaced and removed where they stand, and that knows who reads and writes each tensor.
/// A removed node keeps its position, as a Copy of nothing.
class Editor {
 public:
  explicit Editor(Graph graph);
  Graph finish() &&;

  const Graph& graph() const { return graph_; }
  int size() const { return static_cast<int>(graph_.nodes.size()); }
  const Node& node(int position) const { return graph_.nodes[position]; }
  bool is_temporary(const Value& value) const { return graph_.tensor(value).role == Role::Temporary; }

  /// Positions of nodes. Empty for constants and inputs.
  const std::set<int>& readers(const Value& value) const { return readers_[value.tensor]; }
  const std::set<int>& writers(const Value& value) const { return writers_[value.tensor]; }
  /// The one node that writes the value's tensor, provided that its work may move to another position.
  std::optional<int> movable_writer(const Value& value) const;

  void replace(int position, Node node);
  void remove(int position) { replace(position, {Copy{}}); }

 private:
  void link(int position, bool linked);

  Graph graph_;
  std::vector<std::set<int>> readers_;
  std::vector<std::set<int>> writers_;
};

/// Persistent tensors are overwritten, so such a node keeps its order among their other users.
bool touches_persistent(const Graph& graph, const Node& node);
/// Appends the origins that `origins` lacks.
void add_origins(std::vector<std::string_view>& origins, const std::vector<std::string_view>& more);

}  // namespace recurra::fusion
