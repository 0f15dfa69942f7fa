#include <algorithm>
#include <utility>

#include "passes/fusion/formula.hpp"
#include "passes/fusion/stages.hpp"

namespace recurra {
namespace fusion {
namespace {

/// About what it costs to store an element and load it again.
constexpr double kCheapWork = 6;

/// Cuts copies into nodes of at most `most` pieces, and drops the empty pieces.
Graph split_copies(Graph graph, std::size_t most) {
  std::vector<Node> nodes;
  for (Node& node : graph.nodes) {
    if (!std::holds_alternative<Copy>(node.primitive)) {
      nodes.push_back(std::move(node));
      continue;
    }
    std::size_t pieces = 0;
    for (std::size_t piece = 0; piece < node.inputs.size(); ++piece) {
      if (node.outputs[piece].count() == 0) continue;
      if (pieces++ % most == 0) nodes.push_back({Copy{}, {}, {}, node.origins});
      nodes.back().inputs.push_back(std::move(node.inputs[piece]));
      nodes.back().outputs.push_back(std::move(node.outputs[piece]));
    }
  }
  graph.nodes = std::move(nodes);
  return graph;
}

Node without_unread_outputs(Node node, const auto& is_unread) {
  if (const auto* map = std::get_if<Map>(&node.primitive)) {
    FormulaWriter writer;
    const std::vector<TermId> results = writer.append(map->expression, writer.operands(node.inputs));
    std::vector<TermId> kept;
    for (std::size_t slot = 0; slot < results.size(); ++slot) {
      if (!is_unread(node.outputs[slot])) kept.push_back(results[slot]);
    }
    std::erase_if(node.outputs, is_unread);
    return with_formula(node, writer.finish(kept));
  }
  if (std::holds_alternative<Recurrence>(node.primitive) || std::holds_alternative<Sort>(node.primitive)) {
    std::ranges::replace_if(node.outputs, is_unread, Value{});
  }
  return node;
}

void drop_unread(Editor& editor) {
  const auto is_unread = [&](const Value& output) {
    return !output || (editor.is_temporary(output) && editor.readers(output).empty());
  };
  for (int position = editor.size(); position-- > 0;) {
    const Node& node = editor.node(position);
    if (std::ranges::all_of(node.outputs, is_unread)) {
      editor.remove(position);
    } else if (std::ranges::any_of(node.outputs, is_unread)) {
      editor.replace(position, without_unread_outputs(node, is_unread));
    }
  }
}

}  // namespace

bool fits(const Node& node, const FusionLimits& limits) {
  std::size_t terms = 0;
  if (const auto* map = std::get_if<Map>(&node.primitive)) terms = map->expression.terms.size();
  if (const auto* product = std::get_if<MatMul>(&node.primitive)) terms = product->epilogue.terms.size();
  if (const auto* reduce = std::get_if<Reduce>(&node.primitive)) {
    terms = std::max(reduce->prologue.terms.size(), reduce->epilogue.terms.size());
  }
  return std::cmp_less_equal(terms, limits.terms_per_expression) &&
         std::ssize(node.inputs) + std::ssize(node.outputs) <= limits.tensors_per_node;
}

}  // namespace fusion

Graph fuse(Graph graph, const FusionLimits& limits) {
  using namespace fusion;
  // Pieces go their own ways, unless one kernel must write the whole tensor.
  Editor editor(split_copies(std::move(graph), limits.write_in_place ? 1 : std::max(1, limits.tensors_per_node / 2)));
  forward_copies(editor);
  drop_unread(editor);
  // An epilogue computes a value once, and while its operand is at hand. So it has the first claim on a map that a
  // reduction reads, or that several nodes do.
  for (const Inlining inlining : {Inlining{false, 0}, Inlining{true, 0}, Inlining{true, kCheapWork}}) {
    inline_maps(editor, limits, inlining);
    attach_epilogues(editor, limits);
  }
  join_maps(editor, limits);
  drop_unread(editor);
  sink_copies(editor, limits);
  return order_nodes(std::move(editor).finish(), limits);
}

}  // namespace recurra
