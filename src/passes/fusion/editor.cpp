#include "passes/fusion/editor.hpp"

#include <algorithm>
#include <utility>

namespace recurra::fusion {

Editor::Editor(Graph graph)
    : graph_(std::move(graph)), readers_(graph_.tensors.size()), writers_(graph_.tensors.size()) {
  for (int position = 0; position < size(); ++position) link(position, true);
}

Graph Editor::finish() && {
  std::erase_if(graph_.nodes, [](const Node& node) { return node.outputs.empty(); });
  return std::move(graph_);
}

std::optional<int> Editor::movable_writer(const Value& value) const {
  if (writers(value).size() != 1) return std::nullopt;
  const int position = *writers(value).begin();
  if (touches_persistent(graph_, node(position))) return std::nullopt;
  return position;
}

void Editor::replace(int position, Node node) {
  link(position, false);
  graph_.nodes[position] = std::move(node);
  link(position, true);
}

void Editor::link(int position, bool linked) {
  const auto update = [&](const std::vector<Value>& values, std::vector<std::set<int>>& users) {
    for (const Value& value : values) {
      if (!value || graph_.is_constant(value) || graph_.tensor(value).role == Role::Input) continue;
      if (linked) {
        users[value.tensor].insert(position);
      } else {
        users[value.tensor].erase(position);
      }
    }
  };
  update(node(position).inputs, readers_);
  update(node(position).outputs, writers_);
}

bool touches_persistent(const Graph& graph, const Node& node) {
  const auto persistent = [&](const Value& value) { return value && graph.tensor(value).role == Role::Persistent; };
  return std::ranges::any_of(node.inputs, persistent) || std::ranges::any_of(node.outputs, persistent);
}

void add_origins(std::vector<std::string_view>& origins, const std::vector<std::string_view>& more) {
  const auto known = std::ssize(origins);
  for (const std::string_view origin : more) {
    const auto end = origins.begin() + known;
    if (std::find(origins.begin(), end, origin) == end) origins.push_back(origin);
  }
}

}  // namespace recurra::fusion
