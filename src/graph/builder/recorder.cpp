#include "graph/builder/recorder.hpp"

#include <algorithm>

#include "graph/builder/node_key.hpp"
#include "graph/copies.hpp"
#include "graph/prune.hpp"
#include "graph/text.hpp"

namespace recurra {
namespace {

/// A trace keeps all that it folds. Past this, constant work is left to run with the rest, in the arena.
constexpr std::int64_t kMostFoldedElements = std::int64_t{1} << 30;

std::int64_t checked_count(const Dims& shape, std::int64_t limit) {
  const std::int64_t count = element_count(shape);
  if (count > limit)
    fail("shape {} is too large: it has {} elements, and the limit is {}", to_string(shape), count, limit);
  return count;
}

/// Numbers the node's outputs from zero, and returns their tensors.
std::vector<Tensor> number_outputs(Node& node) {
  const bool together = std::holds_alternative<Copy>(node.primitive);
  std::vector<Tensor> results;
  for (Value& output : node.outputs) {
    if (!output) continue;
    if (results.empty() || !together) results.push_back({output.element()});
    results.back().count += checked_count(output.shape(), kMostElements - results.back().count);
    output.tensor = static_cast<TensorId>(results.size() - 1);
  }
  return results;
}

void rename_tensors(std::vector<Value>& values, const std::vector<TensorId>& tensors) {
  for (Value& value : values) {
    if (value) value.tensor = tensors[value.tensor];
  }
}

bool can_become_output(const Graph& graph, const Value& value) {
  const Tensor& tensor = graph.tensor(value);
  return tensor.role == Role::Temporary && tensor.count == value.count() && value.view.is_contiguous();
}

/// Makes `value` the next output, in its own tensor if that is whole and free, else through a copy.
void add_output(Graph& graph, const Value& value, std::string_view origin) {
  Value output{value.tensor, value.type, View::dense(value.shape())};
  const std::int64_t count = checked_count(value.shape(), kMostElements);
  if (can_become_output(graph, value)) {
    graph.tensors[value.tensor].role = Role::Output;
  } else {
    output.tensor = static_cast<TensorId>(graph.tensors.size());
    graph.tensors.push_back({value.element(), count, Role::Output});
    if (count > 0) graph.nodes.push_back({Copy{}, {value}, {output}});
    if (count > 0 && !origin.empty()) graph.nodes.back().origins = {origin};
  }
  graph.outputs.push_back(std::move(output));
}

}  // namespace

TensorId Recorder::new_tensor(Tensor tensor) {
  graph_.tensors.push_back(std::move(tensor));
  trails_.emplace_back();
  return static_cast<TensorId>(graph_.tensors.size() - 1);
}

Value Recorder::add_tensor(DataType type, View view, Role role) {
  const TensorId tensor = new_tensor({element_of(type), checked_count(view.shape, kMostElements), role});
  return {tensor, type, std::move(view)};
}

TensorId Recorder::constant_tensor(ConstantPtr data) {
  // Small constants are told apart by content, so that equal work on them is seen as equal. Hashing weights is slow.
  constexpr std::int64_t kSmall = 16;
  const Digest key = data->count() <= kSmall ? data->digest() : Digest{reinterpret_cast<std::uintptr_t>(data.get())};
  const auto [entry, added] = constants_.try_emplace(key);
  if (added) entry->second = new_tensor({data->element(), data->count(), Role::Constant, std::move(data)});
  return entry->second;
}

Value Recorder::constant(DataType type, View view, ConstantPtr data) {
  return {constant_tensor(std::move(data)), type, std::move(view)};
}

Value Recorder::literal(DataType type, std::int64_t bits) {
  const Element element = element_of(type);
  const auto word = static_cast<std::int32_t>(bits);
  return constant(type, {},
                  element == Element::I64
                      ? Constant::from(DataType::Int64, &bits, 1)
                      : Constant::from(element == Element::I32 ? DataType::Int32 : DataType::Float32, &word, 1));
}

Value Recorder::zeros(DataType type, const Dims& shape) {
  element_count(shape);
  Value zero = literal(type, 0);
  zero.view = {shape, Dims(shape.size())};
  return zero;
}

Value Recorder::resolve(Value value) {
  if (!value) fail("a required input is absent");
  if (value.count() == 0) return zeros(value.type, value.shape());
  constexpr int kLongTrail = 16;
  const std::size_t first_copy = trails_[value.tensor].copy;
  int hops = 0;
  for (; trails_[value.tensor].copy != kNoNode; ++hops) {
    Trail& trail = trails_[value.tensor];
    std::optional<Value> source = source_in(graph_.nodes[trail.copy], value, trail.hint);
    if (!source) break;
    value = std::move(*source);
  }
  if (hops > kLongTrail) {
    // An array that a loop filled is a long chain of copies. Flat, its other elements are one hop away.
    const auto find = [this](TensorId tensor, int&) {
      return trails_[tensor].copy == kNoNode ? nullptr : &graph_.nodes[trails_[tensor].copy];
    };
    flatten_copy(graph_.nodes[first_copy], find, copied_pieces_);
  }
  return value;
}

void Recorder::keep_layout(const Value& value) { trails_[value.tensor].copy = kNoNode; }

bool Recorder::can_fold(const Node& node, const std::vector<Tensor>& results) const {
  const auto is_small_constant = [&](const Value& input) {
    return !input || (graph_.is_constant(input) && input.count() <= kMostTracedElements);
  };
  const auto has_room = [&](const Tensor& result) {
    return result.count <= std::min(kMostTracedElements, kMostFoldedElements - folded_elements_);
  };
  return std::ranges::all_of(node.inputs, is_small_constant) && std::ranges::all_of(results, has_room);
}

std::vector<TensorId> Recorder::fold(Node node, std::vector<Tensor> results) {
  Graph graph{std::move(results)};
  for (Tensor& result : graph.tensors) {
    result.role = Role::Output;
    folded_elements_ += result.count;
  }
  for (const Value& output : node.outputs) {
    if (output.tensor != std::ssize(graph.outputs)) continue;
    graph.outputs.push_back({output.tensor, output.type, View::dense({graph.tensor(output).count})});
  }
  for (Value& input : node.inputs) {
    if (!input) continue;
    graph.tensors.push_back(graph_.tensor(input));
    input.tensor = static_cast<TensorId>(graph.tensors.size() - 1);
  }
  if (!origin_.empty()) node.origins = {origin_};
  graph.nodes.push_back(std::move(node));

  std::vector<TensorId> tensors;
  for (ConstantPtr& data : host_.fold(graph)) tensors.push_back(constant_tensor(std::move(data)));
  return tensors;
}

std::vector<TensorId> Recorder::record(Node node, std::vector<Tensor> results) {
  std::vector<TensorId> tensors;
  tensors.reserve(results.size());
  for (Tensor& result : results) tensors.push_back(new_tensor(std::move(result)));
  rename_tensors(node.outputs, tensors);
  append(std::move(node));
  if (is_transparent_copy(graph_, graph_.nodes.back())) {
    trails_[tensors[0]].copy = graph_.nodes.size() - 1;
    copied_pieces_ += graph_.nodes.back().inputs.size();
  }
  return tensors;
}

std::vector<Value> Recorder::emit(Primitive primitive, std::vector<Value> inputs, std::vector<Value> outputs) {
  for (const Value& input : inputs) checked_count(input.shape(), kMostOperandElements);
  Node node{std::move(primitive), std::move(inputs), std::move(outputs)};
  std::vector<Tensor> results = number_outputs(node);
  std::vector<Value> written = node.outputs;

  const std::optional<Digest> key = node_key(graph_, node);
  if (const auto earlier = key ? results_.find(*key) : results_.end(); earlier != results_.end()) {
    rename_tensors(written, earlier->second);
    return written;
  }
  std::vector<TensorId> tensors =
      can_fold(node, results) ? fold(std::move(node), std::move(results)) : record(std::move(node), std::move(results));
  rename_tensors(written, tensors);
  if (key) results_.emplace(*key, std::move(tensors));
  return written;
}

Value Recorder::emit_one(Primitive primitive, std::vector<Value> inputs, DataType type, View view) {
  std::vector<Value> outputs;
  outputs.push_back(new_output(type, std::move(view)));
  return std::move(emit(std::move(primitive), std::move(inputs), std::move(outputs))[0]);
}

void Recorder::append(Node node) {
  if (node.origins.empty() && !origin_.empty()) node.origins = {origin_};
  graph_.nodes.push_back(std::move(node));
}

Value Recorder::known(const Value& value, bool speculative) {
  Value source = resolve(value);
  if (graph_.is_constant(source)) return source;
  checked_count(source.shape(), kMostTracedElements);

  Hasher hasher;
  hasher.add(source.tensor);
  hasher.add(source.view);
  hasher.add(speculative ? 1 : 0);
  auto entry = constants_.find(hasher.digest());
  if (entry == constants_.end()) {
    if (!reads_allowed_) fail("work that may never run cannot depend on a value that the host reads");
    std::vector<bool> needed(graph_.tensors.size());
    needed[source.tensor] = true;
    const std::vector<bool> live = needed_nodes(graph_, needed);
    Graph probe{graph_.tensors, {}, graph_.inputs, {}, graph_.persistent};
    for (std::size_t index = 0; index < live.size(); ++index) {
      if (live[index]) probe.nodes.push_back(graph_.nodes[index]);
    }
    add_output(probe, source, origin_);
    const TensorId tensor = constant_tensor(host_.read(prune(std::move(probe)), speculative));
    entry = constants_.emplace(hasher.digest(), tensor).first;
  }
  return {entry->second, source.type, View::dense(source.shape())};
}

Graph Recorder::finish(std::span<const Value> outputs) {
  std::vector<Value> sources;
  for (const Value& output : outputs) {
    const Value source = resolve(output);
    sources.push_back(can_become_output(graph_, output) && !can_become_output(graph_, source) ? output : source);
  }
  for (const Value& source : sources) add_output(graph_, source, {});
  return prune(std::move(graph_));
}

}  // namespace recurra
