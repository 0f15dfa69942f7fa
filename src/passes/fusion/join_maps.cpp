// Fusion of a Map with a node that it follows element for element.

#include <algorithm>
#include <utility>

#include "passes/fusion/formula.hpp"
#include "passes/fusion/stages.hpp"
#include "passes/regions.hpp"

namespace recurra::fusion {
namespace {

/// `map` over the shape of `written`, such that its input `read` becomes `written` itself.
std::optional<Node> conformed(const Graph& graph, Node map, const Value& read, const Value& written) {
  if (!covers_tensor(graph, read) || !covers_tensor(graph, written)) return std::nullopt;
  for (std::vector<Value>* values : {&map.inputs, &map.outputs}) {
    for (Value& value : *values) {
      std::optional<Value> moved = redirect(written, read, value);
      if (!moved) return std::nullopt;
      value = std::move(*moved);
    }
  }
  return map;
}

/// Appends `map`, taking results[k] wherever it reads written[k]. Absent if it reads those tensors another way.
std::optional<std::vector<TermId>> append_reader(FormulaWriter& writer, const Node& map, std::span<const Value> written,
                                                 std::span<const TermId> results) {
  std::vector<TermId> operands;
  for (const Value& input : map.inputs) {
    const auto same = std::ranges::find_if(written, [&](const Value& value) { return same_elements(value, input); });
    if (same != written.end()) {
      operands.push_back(results[same - written.begin()]);
    } else if (std::ranges::find(written, input.tensor, &Value::tensor) == written.end()) {
      operands.push_back(writer.operand(input));
    } else {
      return std::nullopt;
    }
  }
  return writer.append(std::get<Map>(map.primitive).expression, operands);
}

std::optional<Node> with_epilogue(Node node, const Node& map, const FusionLimits& limits) {
  auto* reduce = std::get_if<Reduce>(&node.primitive);
  Expression& epilogue = reduce != nullptr ? reduce->epilogue : std::get<MatMul>(node.primitive).epilogue;
  const int own_inputs = reduce != nullptr ? reduce->operands : 2;

  FormulaWriter writer;
  const std::vector<TermId> result =
      epilogue.empty() ? std::vector{writer.result(node.outputs[0].element())}
                       : writer.append(epilogue, writer.operands(std::span(node.inputs).subspan(own_inputs)));
  const auto results = append_reader(writer, map, node.outputs, result);
  if (!results) return std::nullopt;
  Formula formula = writer.finish(*results);
  epilogue = std::move(formula.expression);
  node.inputs.resize(own_inputs);
  node.inputs.insert(node.inputs.end(), formula.operands.begin(), formula.operands.end());
  node.outputs = map.outputs;
  add_origins(node.origins, map.origins);
  if (!fits(node, limits)) return std::nullopt;
  return node;
}

/// Whether the node at `position` is the first to read anything that `producer` writes.
bool reads_first(const Editor& editor, int producer, int position) {
  return std::ranges::all_of(editor.node(producer).outputs, [&](const Value& output) {
    return editor.readers(output).empty() || *editor.readers(output).begin() >= position;
  });
}

/// Whether all that the node at `position` reads is written once `producer` has run.
bool is_ready_after(const Editor& editor, int producer, int position) {
  return std::ranges::all_of(editor.node(position).inputs, [&](const Value& input) {
    return editor.writers(input).empty() || *editor.writers(input).rbegin() <= producer;
  });
}

/// Joins the Map at `position` to one that it reads. True if the joined node is still at `position`.
bool join_to_producer(Editor& editor, int position, const FusionLimits& limits) {
  const Node& map = editor.node(position);
  for (const Value& read : map.inputs) {
    const std::optional<int> producer = editor.movable_writer(read);
    if (!producer || !std::holds_alternative<Map>(editor.node(*producer).primitive)) continue;
    const bool stays = reads_first(editor, *producer, position);
    if (!stays && !is_ready_after(editor, *producer, position)) continue;
    const Node& first = editor.node(*producer);
    const Value& written = *std::ranges::find(first.outputs, read.tensor, &Value::tensor);
    const std::optional<Node> second = conformed(editor.graph(), map, read, written);
    std::optional<Node> joined = second ? joined_maps(first, *second, limits) : std::nullopt;
    if (!joined) continue;
    editor.remove(stays ? *producer : position);
    editor.replace(stays ? position : *producer, std::move(*joined));
    return stays;
  }
  return false;
}

}  // namespace

std::optional<Node> joined_maps(const Node& first, const Node& second, const FusionLimits& limits) {
  FormulaWriter writer;
  std::vector<TermId> results = writer.append(std::get<Map>(first.primitive).expression, writer.operands(first.inputs));
  const auto more = append_reader(writer, second, first.outputs, results);
  if (!more) return std::nullopt;
  results.insert(results.end(), more->begin(), more->end());
  Node joined = with_formula(first, writer.finish(results));
  joined.outputs.insert(joined.outputs.end(), second.outputs.begin(), second.outputs.end());
  if (!fits(joined, limits)) return std::nullopt;
  add_origins(joined.origins, second.origins);
  return joined;
}

void attach_epilogues(Editor& editor, const FusionLimits& limits) {
  for (int position = 0; position < editor.size(); ++position) {
    const Node& map = editor.node(position);
    if (!std::holds_alternative<Map>(map.primitive) || map.outputs.size() != 1) continue;
    for (const Value& read : map.inputs) {
      const std::optional<int> producer = editor.movable_writer(read);
      if (!producer || !editor.is_temporary(read) || editor.readers(read).size() != 1) continue;
      const Node& first = editor.node(*producer);
      if (!std::holds_alternative<Reduce>(first.primitive) && !std::holds_alternative<MatMul>(first.primitive))
        continue;
      const std::optional<Node> second = conformed(editor.graph(), map, read, first.outputs[0]);
      std::optional<Node> fused = second ? with_epilogue(first, *second, limits) : std::nullopt;
      if (!fused) continue;
      editor.remove(*producer);
      editor.replace(position, std::move(*fused));
      break;
    }
  }
}

void join_maps(Editor& editor, const FusionLimits& limits) {
  for (int position = 0; position < editor.size(); ++position) {
    const Node& map = editor.node(position);
    bool may_join = std::holds_alternative<Map>(map.primitive) && !touches_persistent(editor.graph(), map);
    while (may_join) may_join = join_to_producer(editor, position, limits);
  }
}

}  // namespace recurra::fusion
