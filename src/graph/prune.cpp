#include "graph/prune.hpp"

#include <algorithm>

#include "graph/copies.hpp"

namespace recurra {
namespace {

bool writes_any(const Node& node, const std::vector<bool>& tensors) {
  return std::ranges::any_of(node.outputs, [&](const Value& output) { return output && tensors[output.tensor]; });
}

void mark_inputs(const Node& node, std::vector<bool>& tensors) {
  for (const Value& input : node.inputs) {
    if (input) tensors[input.tensor] = true;
  }
}

std::vector<bool> visible_tensors(const Graph& graph) {
  std::vector<bool> visible(graph.tensors.size());
  for (const Value& output : graph.outputs) visible[output.tensor] = true;
  for (const TensorId tensor : graph.persistent) visible[tensor] = true;
  return visible;
}

/// Knows the copies that only other copies read. Bypassing those saves their work.
class Bypasses {
 public:
  explicit Bypasses(const Graph& graph) : uses_(graph.tensors.size()) {
    std::vector<bool> needed = visible_tensors(graph);
    const std::vector<bool> live = needed_nodes(graph, needed);
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
      if (live[index]) note(graph, graph.nodes[index]);
    }
  }

  void flatten(Node& copy) const {
    flatten_copy(
        copy, [this](TensorId tensor, int& detours) { return find(tensor, detours); }, 2 * pieces_);
  }

 private:
  struct Use {
    const Node* writer = nullptr;
    const Node* reader = nullptr;
    bool shared = false;
    bool must_exist = false;
  };

  void note(const Graph& graph, const Node& node) {
    const bool copies = std::holds_alternative<Copy>(node.primitive);
    const bool transparent = is_transparent_copy(graph, node);
    if (copies) pieces_ += node.inputs.size();
    for (const Value& input : node.inputs) {
      if (!input) continue;
      Use& use = uses_[input.tensor];
      use.must_exist = use.must_exist || !copies;
      use.shared = use.shared || (use.reader != nullptr && use.reader != &node);
      use.reader = &node;
    }
    for (const Value& output : node.outputs) {
      if (!output) continue;
      Use& use = uses_[output.tensor];
      use.must_exist = use.must_exist || !transparent || graph.tensor(output).role != Role::Temporary ||
                       (use.writer != nullptr && use.writer != &node) || use.reader != nullptr;
      use.writer = &node;
    }
  }

  const Node* find(TensorId tensor, int& detours) const {
    // Each reader of a shared copy repeats its pieces. Without these bounds a growing concatenation is quadratic.
    constexpr std::size_t kMostSharedPieces = 16;
    constexpr int kMostDetours = 2;
    const Use& use = uses_[tensor];
    if (use.must_exist || use.writer == nullptr) return nullptr;
    if (use.shared && (use.writer->inputs.size() > kMostSharedPieces || ++detours > kMostDetours)) return nullptr;
    return use.writer;
  }

  std::vector<Use> uses_;
  std::size_t pieces_ = 0;
};

void drop_unneeded_work(Graph& graph) {
  const Bypasses bypasses(graph);
  std::vector<bool> needed = visible_tensors(graph);
  for (std::size_t index = graph.nodes.size(); index-- > 0;) {
    Node& node = graph.nodes[index];
    if (!writes_any(node, needed)) {
      node.outputs.clear();
      continue;
    }
    if (std::holds_alternative<Copy>(node.primitive)) bypasses.flatten(node);
    if (std::holds_alternative<Recurrence>(node.primitive) || std::holds_alternative<Sort>(node.primitive)) {
      for (Value& output : node.outputs) {
        if (output && !needed[output.tensor]) output = {};
      }
    }
    mark_inputs(node, needed);
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.outputs.empty(); });
}

void renumber_tensors(Graph& graph) {
  std::vector<Tensor> kept;
  std::vector<TensorId> numbers(graph.tensors.size(), kNoTensor);
  const auto renumber = [&](TensorId& tensor) {
    if (tensor == kNoTensor) return;
    if (numbers[tensor] == kNoTensor) {
      numbers[tensor] = static_cast<TensorId>(kept.size());
      kept.push_back(std::move(graph.tensors[tensor]));
    }
    tensor = numbers[tensor];
  };
  for (Value& input : graph.inputs) renumber(input.tensor);
  for (TensorId& tensor : graph.persistent) renumber(tensor);
  for (Node& node : graph.nodes) {
    for (Value& input : node.inputs) renumber(input.tensor);
    for (Value& output : node.outputs) renumber(output.tensor);
  }
  for (Value& output : graph.outputs) renumber(output.tensor);
  graph.tensors = std::move(kept);
}

}  // namespace

std::vector<bool> needed_nodes(const Graph& graph, std::vector<bool>& needed) {
  std::vector<bool> live(graph.nodes.size());
  for (std::size_t index = graph.nodes.size(); index-- > 0;) {
    live[index] = writes_any(graph.nodes[index], needed);
    if (live[index]) mark_inputs(graph.nodes[index], needed);
  }
  return live;
}

Graph prune(Graph graph) {
  drop_unneeded_work(graph);
  renumber_tensors(graph);
  return graph;
}

}  // namespace recurra
