#include "graph/graph.hpp"

#include <bit>

#include "graph/text.hpp"

namespace recurra {
namespace {

std::string describe_recurrence(const Recurrence& stack, const Dims& x) {
  const Cell& cell = stack.layers[0][0];
  const std::string_view kind = cell.kind == CellKind::Lstm ? "lstm" : cell.kind == CellKind::Rnn ? "rnn" : "gru";
  return text("{} {}x{}, input {}, hidden {}, batch {}, {} step{}", kind, stack.layers.size(), stack.layers[0].size(),
              cell.input_size, cell.hidden_size, x[1], x[0], x[0] == 1 ? "" : "s");
}

std::string first_output_shape(const Node& node) {
  for (const Value& output : node.outputs) {
    if (output) return to_string(output.shape());
  }
  return "[]";
}

std::string describe(const Graph& graph, const std::vector<Value>& values) {
  std::string result;
  for (const Value& value : values) {
    if (!result.empty()) result += ", ";
    if (!value) {
      result += "-";
      continue;
    }
    result +=
        text("{}{}{}", "tciop"[static_cast<int>(graph.tensor(value).role)], value.tensor, to_string(value.shape()));
    if (!value.view.is_contiguous()) result += text("*{}", to_string(value.view.strides));
    if (value.view.offset != 0) result += text("+{}", value.view.offset);
  }
  return result;
}

std::string describe(const Expression& expression) {
  std::string result;
  for (const Term& term : expression.terms) {
    if (term.op == ScalarOp::Operand) {
      result += text(" ${}", term.immediate);
    } else if (term.op == ScalarOp::Literal && term.element == Element::F32) {
      result += text(" {}", std::bit_cast<float>(static_cast<std::uint32_t>(term.immediate)));
    } else if (term.op == ScalarOp::Literal) {
      result += text(" {}", term.immediate);
    } else {
      const Dims arguments(term.arguments.begin(), term.arguments.begin() + argument_count(term.op));
      result += text(" {}{}", op_name(term.op), to_string(arguments));
    }
  }
  return result;
}

std::string describe_work(const Node& node) {
  if (const auto* map = std::get_if<Map>(&node.primitive)) return describe(map->expression);
  if (const auto* product = std::get_if<MatMul>(&node.primitive)) return describe(product->epilogue);
  if (const auto* reduce = std::get_if<Reduce>(&node.primitive)) {
    return describe(reduce->prologue) + " ;" + describe(reduce->epilogue);
  }
  return std::holds_alternative<Recurrence>(node.primitive) ? text(" {}", describe_sizes(node)) : "";
}

}  // namespace

std::string describe_sizes(const Node& node) {
  const Primitive& primitive = node.primitive;
  if (const auto* stack = std::get_if<Recurrence>(&primitive)) {
    return describe_recurrence(*stack, node.inputs[Recurrence::kX].shape());
  }
  if (std::holds_alternative<MatMul>(primitive)) {
    return text("{} x {} -> {}", to_string(node.inputs[0].shape()), to_string(node.inputs[1].shape()),
                first_output_shape(node));
  }
  if (std::holds_alternative<Scatter>(primitive)) {
    return text("{} into {}", to_string(node.inputs[1].shape()), first_output_shape(node));
  }
  if (std::holds_alternative<Copy>(primitive) && node.outputs.size() > 1) {
    std::int64_t count = 0;
    for (const Value& output : node.outputs) count += output.count();
    return text("{} elements in {} pieces", count, node.outputs.size());
  }
  if (node.inputs.empty() || to_string(node.inputs[0].shape()) == first_output_shape(node)) {
    return first_output_shape(node);
  }
  return text("{} -> {}", to_string(node.inputs[0].shape()), first_output_shape(node));
}

std::string to_string(const Graph& graph) {
  std::string result = text("inputs {}\n", describe(graph, graph.inputs));
  for (const Node& node : graph.nodes) {
    result += text("{} = {}({}){}", describe(graph, node.outputs), primitive_name(node.primitive),
                   describe(graph, node.inputs), describe_work(node));
    result += node.origins.empty() ? "\n" : text("  # {}\n", node.origins.front());
  }
  return result + text("outputs {}\n", describe(graph, graph.outputs));
}

}  // namespace recurra
