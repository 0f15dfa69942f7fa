#include "import/tflite/loop_flow.hpp"

#include <algorithm>

#include "graph/constant_values.hpp"
#include "import/common/limits.hpp"

namespace recurra::tflite {
namespace {

/// Such numbers stay within 32 bits over all trips.
CountedList if_small(CountedList list) {
  const auto is_small = [](const Counted& number) {
    constexpr std::int64_t kLargest = 1 << 30;
    static_assert(kMaxLoopTrips < kLargest / 2);
    return number.base >= -kLargest && number.base <= kLargest && number.slope <= 1;
  };
  if (std::ssize(list) > kMostCounted || !std::ranges::all_of(list, is_small)) list.clear();
  return list;
}

bool holds_indices(const Tensor& tensor) {
  return !tensor.quantization && (tensor.stored_type == DataType::Int32 || tensor.stored_type == DataType::Int64);
}

bool has_effects(const Operator& op, const Subgraph& subgraph) {
  const auto is_variable = [&](int tensor) {
    return tensor != kAbsent && subgraph.tensors[tensor].variable != kAbsent;
  };
  return !op.subgraphs.empty() || op.kind.ends_with("_VARIABLE") || op.kind.starts_with("CUSTOM:") ||
         std::ranges::any_of(op.inputs, is_variable) || std::ranges::any_of(op.outputs, is_variable);
}

/// Whether the operator's output is the elements of its inputs, one after another.
bool lines_up(const Operator& op) {
  const auto& options = op.options<file::Concatenation>();
  return (op.kind == "CONCATENATION" && options.axis() == 0 && options.activation() == file::Fused::NONE) ||
         (op.kind == "PACK" && op.options<file::Pack>().axis() == 0);
}

}  // namespace

CountedList to_counted(const Dims& numbers) {
  CountedList list;
  for (const std::int64_t number : numbers) list.push_back({number});
  return if_small(std::move(list));
}

LoopFlow::LoopFlow(const Subgraph& subgraph, std::span<const CountedList> arguments)
    : subgraph_(subgraph), writers_(subgraph.tensors.size()), counted_(subgraph.tensors.size()) {
  std::vector<bool> has_value(subgraph.tensors.size());
  for (std::size_t index = 0; index < subgraph.tensors.size(); ++index) {
    const Tensor& tensor = subgraph.tensors[index];
    has_value[index] = tensor.constant || tensor.variable != kAbsent;
    if (!tensor.constant || !holds_indices(tensor) || tensor.constant->count() > kMostCounted) continue;
    Dims numbers;
    for (std::int64_t k = 0; k < tensor.constant->count(); ++k) numbers.push_back(bits_at(*tensor.constant, k));
    counted_[index] = to_counted(numbers);
  }
  const auto assign = [&](int tensor, CountedList list) {
    is_pure_ = is_pure_ && !has_value[tensor];
    has_value[tensor] = true;
    if (holds_indices(subgraph.tensors[tensor])) counted_[tensor] = if_small(std::move(list));
  };
  for (std::size_t slot = 0; slot < arguments.size(); ++slot) assign(subgraph.inputs[slot], arguments[slot]);
  for (const Operator& op : subgraph.operators) {
    is_pure_ = is_pure_ && !has_effects(op, subgraph);
    for (const int output : op.outputs) {
      assign(output, count(op));
      writers_[output] = &op;
    }
  }
}

CountedList LoopFlow::count(const Operator& op) const {
  if (op.inputs.empty() || std::ranges::count(op.inputs, kAbsent) > 0) return {};
  const CountedList& first = counted_[op.inputs[0]];
  if (op.kind == "RESHAPE" || op.kind == "EXPAND_DIMS" || op.kind == "SQUEEZE" || op.kind == "CAST") return first;
  if (op.kind == "ADD" && op.inputs.size() == 2 && op.options<file::Add>().activation() == file::Fused::NONE) {
    const CountedList& second = counted_[op.inputs[1]];
    if (first.size() != 1 || second.size() != 1) return {};
    return {{first[0].base + second[0].base, first[0].slope + second[0].slope}};
  }
  CountedList joined;
  for (const int input : op.inputs) {
    if (!lines_up(op) || counted_[input].empty()) return {};
    joined.insert(joined.end(), counted_[input].begin(), counted_[input].end());
  }
  return joined;
}

const Operator* LoopFlow::written_by(int tensor, std::string_view kind, std::size_t inputs) const {
  const Operator* op = writers_[tensor];
  const bool matches =
      op != nullptr && op->kind == kind && op->inputs.size() == inputs && std::ranges::count(op->inputs, kAbsent) == 0;
  return matches ? op : nullptr;
}

std::optional<std::size_t> LoopFlow::slot_of(int tensor) const {
  const auto found = std::ranges::find(subgraph_.inputs, tensor);
  return found == subgraph_.inputs.end() ? std::nullopt : std::optional<std::size_t>(found - subgraph_.inputs.begin());
}

}  // namespace recurra::tflite
