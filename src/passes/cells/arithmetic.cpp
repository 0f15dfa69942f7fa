#include "passes/cells/arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "graph/constant_values.hpp"
#include "graph/views.hpp"

namespace recurra::cells {
namespace {

std::optional<Activated> hard_sigmoid_of(const Links& links, const Value& value) {
  Value clamped = value;
  float scale = 1;
  if (const auto scaled = with_number(links, value, ScalarOp::Mul)) {
    clamped = scaled->value;
    scale = scaled->number;
  } else if (const auto divided = with_number(links, value, ScalarOp::Div)) {
    clamped = divided->value;
    scale = 1 / divided->number;
  }
  const std::optional<Clamp> clamp = clamp_of(links, clamped);
  if (!clamp || clamp->low != 0 || scale < 0 || !(std::abs(clamp->high * scale - 1) < 2e-7F)) return std::nullopt;
  return Activated{{ActivationKind::HardSigmoid, 1, 0.5F}, clamp->value, scale, -0.5F};
}

/// 1 / (1 + exp(x)).
std::optional<Activated> spelled_sigmoid_of(const Links& links, const Operation& quotient) {
  if (quotient.op != ScalarOp::Div || !quotient.arguments[0].is(1)) return std::nullopt;
  const std::optional<WithNumber> sum = with_number(links, quotient.arguments[1].value, ScalarOp::Add);
  if (!sum || sum->number != 1) return std::nullopt;
  const std::optional<Operation> power = operation_of(links, sum->value);
  if (!power || power->op != ScalarOp::Exp) return std::nullopt;
  return Activated{{ActivationKind::Sigmoid}, power->arguments[0].value, -1};
}

/// An operand of a product as [shape of the result], with no stride along the axes that only the other one has.
View over_result(const View& operand, const View& result, int batch_rank, int from, int to, int count) {
  View spread{result.shape, Dims(result.rank()), operand.offset};
  std::copy_n(operand.strides.begin(), batch_rank, spread.strides.begin());
  std::copy_n(operand.strides.begin() + from, count, spread.strides.begin() + to);
  return spread;
}

/// [`axis` of the value, depth] of one operand, if the operand is the same all along the value's other axis.
std::optional<Value> factor(const Value& operand, const std::optional<View>& at_value, int axis, const View& depth) {
  const std::optional<View> run = depth.reshaped({depth.count()});
  if (!at_value || !run || (at_value->shape[1 - axis] > 1 && at_value->strides[1 - axis] != 0)) return std::nullopt;
  return Value{operand.tensor,
               operand.type,
               {{at_value->shape[axis], run->shape[0]}, {at_value->strides[axis], run->strides[0]}, at_value->offset}};
}

bool is_zero(const Links& links, const Value& value) {
  const std::optional<WithNumber> scaled = with_number(links, value, ScalarOp::Mul);
  return scaled ? scaled->number == 0 : is_filled_with(links.graph(), value, 0);
}

/// The ranges of columns, by their starts, that the pieces of `copy` wrote in `source`. Empty if they are no such.
std::map<std::int64_t, std::int64_t> column_ranges(const Node& copy, const Value& source) {
  std::map<std::int64_t, std::int64_t> ranges;
  for (const Value& place : copy.outputs) {
    const std::optional<View> columns = rebase(place.view, source.view, {source.shape(), {0, 1}});
    if (!columns) return {};
    const auto [first, last] = extent(*columns);
    if ((last - first + 1) * source.shape()[0] != place.count()) return {};
    ranges[first] = last - first + 1;
  }
  std::int64_t end = 0;
  for (const auto& [start, count] : ranges) end = start == end ? start + count : -1;
  if (end != source.shape()[1]) ranges.clear();
  return ranges;
}

}  // namespace

std::optional<Operation> operation_of(const Links& links, const Value& value) {
  const Node* node = links.written_by<Map>(value);
  if (node == nullptr || value.element() != Element::F32) return std::nullopt;
  const std::vector<Term>& terms = std::get<Map>(node->primitive).expression.terms;
  Operation operation{terms.back().op};
  const int count = argument_count(operation.op);
  if (count > 2 || std::ssize(terms) != count + 1 || operation.op == ScalarOp::Convert) return std::nullopt;
  for (int index = 0; index < count; ++index) {
    const Term& term = terms[terms.back().arguments[index]];
    if (term.op == ScalarOp::Literal) {
      operation.arguments[index].number = std::bit_cast<float>(static_cast<std::uint32_t>(term.immediate));
      continue;
    }
    const Value& input = node->inputs[term.immediate];
    std::optional<View> view = rebase(value.view, node->outputs[0].view, input.view);
    if (!view) return std::nullopt;
    Value argument = links.origin({input.tensor, input.type, std::move(*view)});
    if (!is_filled_with(links.graph(), argument, 0)) operation.arguments[index].value = std::move(argument);
  }
  return operation;
}

std::optional<WithNumber> with_number(const Links& links, const Value& value, ScalarOp op) {
  const Node* node = links.written_by<Map>(value);
  if (node == nullptr || std::get<Map>(node->primitive).expression.terms.back().op != op) {
    return std::nullopt;
  }
  const std::optional<Operation> operation = operation_of(links, value);
  if (!operation) return std::nullopt;
  const auto& [first, second] = operation->arguments;
  if (first.value && !second.value) return WithNumber{first.value, second.number};
  if (second.value && !first.value && op != ScalarOp::Div) return WithNumber{second.value, first.number};
  return std::nullopt;
}

std::optional<Clamp> clamp_of(const Links& links, const Value& value) {
  for (const bool max_first : {true, false}) {
    const auto outer = with_number(links, value, max_first ? ScalarOp::Min : ScalarOp::Max);
    const auto inner =
        outer ? with_number(links, outer->value, max_first ? ScalarOp::Max : ScalarOp::Min) : std::nullopt;
    if (!outer || !inner) continue;
    Clamp clamp{inner->value, max_first ? inner->number : outer->number, max_first ? outer->number : inner->number};
    if (clamp.low < clamp.high) return clamp;
  }
  return std::nullopt;
}

std::optional<Activated> activation_of(const Links& links, const Value& value) {
  if (auto hard = hard_sigmoid_of(links, value)) return hard;
  if (const auto clamp = clamp_of(links, value))
    return Activated{{ActivationKind::Clip, clamp->low, clamp->high}, clamp->value};
  if (const auto raised = with_number(links, value, ScalarOp::Max); raised && raised->number == 0) {
    return Activated{{ActivationKind::Relu}, raised->value};
  }
  const std::optional<Operation> operation = operation_of(links, value);
  if (!operation) return std::nullopt;
  if (operation->op == ScalarOp::Sigmoid) return Activated{{ActivationKind::Sigmoid}, operation->arguments[0].value};
  if (operation->op == ScalarOp::Tanh) return Activated{{ActivationKind::Tanh}, operation->arguments[0].value};
  return spelled_sigmoid_of(links, *operation);
}

std::optional<Product> product_of(const Links& links, const Value& value) {
  const Node* node = links.written_by<MatMul>(value);
  if (node == nullptr || !links.graph().is_constant(node->inputs[1])) return std::nullopt;
  const auto& [batch, rows, depth, columns, epilogue] = std::get<MatMul>(node->primitive);
  if (!epilogue.empty()) return std::nullopt;
  const Value& a = node->inputs[0];
  const Value& b = node->inputs[1];
  const View& result = node->outputs[0].view;
  const auto source = factor(a, rebase(value.view, result, over_result(a.view, result, batch, batch, batch, rows)), 0,
                             a.view.axes(batch + rows, depth));
  const auto weights =
      factor(b, rebase(value.view, result, over_result(b.view, result, batch, batch + depth, batch + rows, columns)), 1,
             b.view.axes(batch, depth));
  if (!source || !weights) return std::nullopt;
  return Product{links.origin(*source), *weights};
}

std::vector<Product> split_product(const Links& links, const Product& product) {
  constexpr std::size_t kMostParts = 8;
  const Node* copy = links.written_by<Copy>(product.source);
  // A slice of a longer concatenation holds no state, and is best left a view.
  const bool splits = copy != nullptr && copy->outputs.size() <= kMostParts && links.is_whole(product.source);
  std::vector<Product> parts;
  if (splits) {
    for (const auto& [start, count] : column_ranges(*copy, product.source)) {
      parts.push_back({links.origin(slice(product.source, 1, start, count)), slice(product.weights, 1, start, count)});
    }
  }
  if (parts.empty()) parts = {product};
  std::erase_if(parts, [&](const Product& part) { return is_zero(links, part.source); });
  return parts;
}

}  // namespace recurra::cells
