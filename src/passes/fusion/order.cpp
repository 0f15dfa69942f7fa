#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

#include "passes/fusion/stages.hpp"

namespace recurra::fusion {
namespace {

/// Nodes move only within a stretch that writes about this much, which bounds the memory that moving can cost.
constexpr std::int64_t kStretchBytes = std::int64_t{16} << 20;

/// Nodes of one wave do not depend on each other. A node may run in any wave of [first, last].
struct Waves {
  int first = 0;
  int last = 0;
  int stretch = 0;
};

/// Sets each node's first wave. Returns the last wave of each stretch.
std::vector<int> find_first_waves(const Graph& graph, std::vector<Waves>& waves) {
  std::vector<int> written(graph.tensors.size(), -1);
  std::vector<int> used(graph.tensors.size(), -1);
  std::vector<int> stretch_ends = {-1};
  int stretch_start = 0;
  std::int64_t stretch_bytes = 0;
  for (std::size_t position = 0; position < graph.nodes.size(); ++position) {
    const Node& node = graph.nodes[position];
    for (const Value& output : node.outputs) {
      if (output && written[output.tensor] < 0) stretch_bytes += graph.tensor(output).bytes();
    }
    if (stretch_bytes > kStretchBytes) {
      stretch_start = stretch_ends.back() + 1;
      stretch_ends.push_back(stretch_start);
      stretch_bytes = 0;
    }
    int wave = stretch_start;
    for (const Value& input : node.inputs) {
      if (input) wave = std::max(wave, written[input.tensor] + 1);
    }
    for (const Value& output : node.outputs) {
      if (output && graph.tensor(output).role == Role::Persistent) wave = std::max(wave, used[output.tensor] + 1);
    }
    for (const Value& input : node.inputs) {
      if (input) used[input.tensor] = std::max(used[input.tensor], wave);
    }
    for (const Value& output : node.outputs) {
      if (!output) continue;
      written[output.tensor] = std::max(written[output.tensor], wave);
      used[output.tensor] = std::max(used[output.tensor], wave);
    }
    waves[position] = {wave, wave, static_cast<int>(stretch_ends.size()) - 1};
    stretch_ends.back() = std::max(stretch_ends.back(), wave);
  }
  return stretch_ends;
}

/// Each node's last wave is before its readers' first, so any choice of waves is a valid order.
std::vector<Waves> find_waves(const Graph& graph) {
  std::vector<Waves> waves(graph.nodes.size());
  const std::vector<int> stretch_ends = find_first_waves(graph, waves);
  std::vector<int> needed(graph.tensors.size(), std::numeric_limits<int>::max());
  for (auto position = graph.nodes.size(); position-- > 0;) {
    Waves& own = waves[position];
    own.last = stretch_ends[own.stretch];
    for (const Value& output : graph.nodes[position].outputs) {
      if (output) own.last = std::min(own.last, needed[output.tensor] - 1);
    }
    for (const Value& input : graph.nodes[position].inputs) {
      if (input) needed[input.tensor] = std::min(needed[input.tensor], own.first);
    }
  }
  return waves;
}

/// `map` over as few axes as its views allow. Maps that then have one shape lose no speed by running together.
Node coalesced(Node map) {
  std::vector<View> views;
  for (const auto* values : {&map.inputs, &map.outputs}) {
    for (const Value& value : *values) views.push_back(value.view);
  }
  coalesce(views);
  auto view = views.begin();
  for (auto* values : {&map.inputs, &map.outputs}) {
    for (Value& value : *values) value.view = std::move(*view++);
  }
  return map;
}

/// Adds `node` to `host`, of the same primitive, if the result fits.
bool absorb(Node& host, const Node& node, const FusionLimits& limits) {
  if (std::holds_alternative<Map>(host.primitive)) {
    std::optional<Node> joined = joined_maps(coalesced(host), coalesced(node), limits);
    if (joined) host = std::move(*joined);
    return joined.has_value();
  }
  if (2 * (std::ssize(host.inputs) + std::ssize(node.inputs)) > limits.tensors_per_node) return false;
  host.inputs.insert(host.inputs.end(), node.inputs.begin(), node.inputs.end());
  host.outputs.insert(host.outputs.end(), node.outputs.begin(), node.outputs.end());
  add_origins(host.origins, node.origins);
  return true;
}

/// Merges the nodes of `kind` into as few as their waves allow: the one that is due first takes all that are ready.
void merge(Graph& graph, std::vector<int>& kind, std::vector<Waves>& waves, const FusionLimits& limits) {
  std::ranges::stable_sort(kind, {}, [&](int position) { return waves[position].last; });
  std::vector<std::pair<int, int>> by_readiness;
  by_readiness.reserve(kind.size());
  for (int rank = 0; rank < std::ssize(kind); ++rank) by_readiness.emplace_back(waves[kind[rank]].first, rank);
  std::ranges::sort(by_readiness);

  std::set<int> ready;
  auto next = by_readiness.begin();
  for (int rank = 0; rank < std::ssize(kind); ++rank) {
    Waves& own = waves[kind[rank]];
    for (; next != by_readiness.end() && next->first <= own.last; ++next) ready.insert(next->second);
    if (ready.erase(rank) == 0) continue;
    for (; !ready.empty(); ready.erase(ready.begin())) {
      const int guest = kind[*ready.begin()];
      if (!absorb(graph.nodes[kind[rank]], graph.nodes[guest], limits)) break;
      own.first = std::max(own.first, waves[guest].first);
      graph.nodes[guest].outputs.clear();
    }
  }
}

}  // namespace

Graph order_nodes(Graph graph, const FusionLimits& limits) {
  std::vector<Waves> waves = find_waves(graph);
  std::vector<int> copies;
  std::map<Dims, std::vector<int>> maps;
  for (int position = 0; position < std::ssize(graph.nodes); ++position) {
    const Node& node = graph.nodes[position];
    if (touches_persistent(graph, node)) continue;
    if (std::holds_alternative<Copy>(node.primitive) && limits.write_in_place) copies.push_back(position);
    if (std::holds_alternative<Map>(node.primitive)) maps[coalesced(node).outputs[0].shape()].push_back(position);
  }
  merge(graph, copies, waves, limits);
  for (auto& [shape, kind] : maps) merge(graph, kind, waves, limits);

  std::vector<int> order(graph.nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int position) { return waves[position].first; });
  std::vector<Node> nodes;
  for (const int position : order) {
    if (!graph.nodes[position].outputs.empty()) nodes.push_back(std::move(graph.nodes[position]));
  }
  graph.nodes = std::move(nodes);
  return graph;
}

}  // namespace recurra::fusion
