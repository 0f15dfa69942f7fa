#include "graph/operations/indexing.hpp"

#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

Combine combine_of(const Call& call) {
  const std::string_view name = call.word("reduction");
  if (name == "add" || name == "mean") return Combine::Add;
  if (name == "mul") return Combine::Mul;
  if (name == "max") return Combine::Max;
  return name == "min" ? Combine::Min : Combine::Replace;
}

Value lower_gather(Call& call) { return take(call.builder, call.input(0), call.input(1), call.integer("axis", 0)); }

Value lower_gather_elements(Call& call) {
  return gather_elements(call.builder, call.input(0), call.input(1), call.integer("axis", 0));
}

Value lower_gather_nd(Call& call) {
  const auto batch_rank = static_cast<int>(bounded(call.integer("batch_dims", 0), "batch_dims"));
  return gather_nd(call.builder, call.input(0), call.input(1), batch_rank);
}

// `scatter` takes the data and the updates. A mean counts the data's own element too.
template <class Scatter>
Value scatter_with_reduction(const Call& call, Scatter scatter) {
  Builder& builder = call.builder;
  const Value& data = call.input(0);
  const Value& updates = call.input(2);
  if (call.word("reduction") != "mean") return scatter(data, updates);
  const DataType wide = is_float(data.type) || data.type == DataType::UInt64 ? data.type : DataType::Int64;
  const Value sums = scatter(builder.cast(data, wide), builder.cast(updates, wide));
  const Value counts = scatter(filled(builder, wide, data.shape(), 1), filled(builder, wide, updates.shape(), 1));
  return builder.cast(is_float(wide) ? divide(builder, sums, counts) : floor_divide(builder, sums, counts), data.type);
}

Value lower_scatter_elements(Call& call) {
  return scatter_with_reduction(call, [&](const Value& data, const Value& updates) {
    return scatter_elements(call.builder, data, call.input(1), updates, call.integer("axis", 0), combine_of(call));
  });
}

Value lower_scatter_nd(Call& call) {
  return scatter_with_reduction(call, [&](const Value& data, const Value& updates) {
    return scatter_nd(call.builder, data, call.input(1), updates, combine_of(call));
  });
}

Value lower_tensor_scatter(Call& call) {
  Builder& builder = call.builder;
  const Value& cache = call.input(0);
  const Value& update = call.input_of_rank(1, cache.rank());
  const int axis = normalize_axis(call.integer("axis", -2), cache.rank());
  Value places = along_axis(builder, iota(builder, update.shape()[axis]), axis, cache.rank());
  if (!call.item(2).empty()) places = add(builder, places, along_axis(builder, call.input(2), 0, cache.rank()));
  if (call.word("mode") == "circular") places = floor_modulo(builder, places, builder.integers({cache.shape()[axis]}));
  return scatter_elements(builder, cache, broadcast_to(places, update.shape()), update, axis);
}

Value lower_reverse_sequence(Call& call) {
  return reverse_sequence(call.builder, call.input(0), call.input(1), call.integer("batch_axis", 1),
                          call.integer("time_axis", 0));
}

Items lower_top_k(Call& call) {
  const std::int64_t count = call.has("k") ? call.integer("k") : call.read_integer(1);
  auto [values, positions] =
      top_k(call.builder, call.input(0), call.integer("axis", -1), count, call.flag("largest", true));
  return {std::move(values), std::move(positions)};
}

constexpr Operator kOperators[] = {
    {"Gather", {2}, "axis", lower_gather},
    {"GatherElements", {2}, "axis", lower_gather_elements},
    {"GatherND", {2}, "batch_dims", lower_gather_nd},
    {"ReverseSequence", {2}, "batch_axis time_axis", lower_reverse_sequence},
    {"Scatter", {3}, "axis", lower_scatter_elements},
    {"ScatterElements", {3}, "axis reduction=none|add|mul|max|min|mean", lower_scatter_elements},
    {"ScatterND", {3}, "reduction=none|add|mul|max|min|mean", lower_scatter_nd},
    {"TensorScatter", {2, 3}, "axis mode=linear|circular", lower_tensor_scatter},
    // Sorted results serve those who do not ask for an order too.
    {"TopK", {1, 2, 2}, "axis k largest sorted=unused", lower_top_k},
};

}  // namespace

Operators indexing_operators() { return kOperators; }

}  // namespace recurra::onnx
