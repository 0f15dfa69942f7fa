#include "graph/builder/node_key.hpp"

#include "graph/hasher.hpp"

namespace recurra {
namespace {

void add(Hasher& hasher, const Expression& expression) {
  hasher.add(std::ssize(expression.terms));
  for (const Term& term : expression.terms) {
    hasher.add(static_cast<std::int64_t>(term.op) << 8 | static_cast<std::int64_t>(term.element));
    hasher.add(term.immediate);
    for (int index = 0; index < argument_count(term.op); ++index) hasher.add(term.arguments[index]);
  }
}

// A Builder makes no epilogues, and the result of each of its expressions is the last term.
void add(Hasher& hasher, const Primitive& primitive) {
  hasher.add(static_cast<std::int64_t>(primitive.index()));
  if (const auto* map = std::get_if<Map>(&primitive)) {
    add(hasher, map->expression);
  } else if (const auto* reduce = std::get_if<Reduce>(&primitive)) {
    hasher.add(static_cast<std::int64_t>(reduce->reduction));
    add(hasher, reduce->prologue);
  } else if (const auto* product = std::get_if<MatMul>(&primitive)) {
    for (const int rank : {product->batch_rank, product->row_rank, product->depth_rank}) hasher.add(rank);
  } else if (const auto* scatter = std::get_if<Scatter>(&primitive)) {
    hasher.add(static_cast<std::int64_t>(scatter->combine));
    hasher.add(scatter->target);
  } else if (const auto* sort = std::get_if<Sort>(&primitive)) {
    hasher.add(sort->descending ? 1 : 0);
  } else if (const auto* accumulate = std::get_if<Accumulate>(&primitive)) {
    hasher.add(static_cast<std::int64_t>(accumulate->reduction));
  }
}

}  // namespace

std::optional<Digest> node_key(const Graph& graph, const Node& node) {
  if (std::holds_alternative<Recurrence>(node.primitive)) return std::nullopt;
  Hasher hasher;
  add(hasher, node.primitive);
  hasher.add(std::ssize(node.inputs));
  for (const Value& input : node.inputs) {
    if (graph.tensor(input).role == Role::Persistent) return std::nullopt;
    hasher.add(input.tensor);
    hasher.add(input.view);
  }
  for (const Value& output : node.outputs) hasher.add(output.view);
  return hasher.digest();
}

}  // namespace recurra
