#include "graph/operations/indexing.hpp"
#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

Value lower_constant(Call& call) {
  Builder& builder = call.builder;
  if (call.has("value_int")) return select(builder.integers({call.integer("value_int")}), 0, 0);
  if (call.has("value_ints")) return builder.integers(call.integers("value_ints"));
  if (call.has("value_float")) return builder.scalar(DataType::Float32, call.number("value_float"));
  if (!call.has("value_floats")) return call.tensor("value");
  const std::vector<float> numbers = call.numbers("value_floats");
  return builder.floats(numbers, {std::ssize(numbers)});
}

Value lower_constant_of_shape(Call& call) {
  Builder& builder = call.builder;
  const Value fill =
      call.has("value") ? builder.reshape(call.tensor("value"), {}) : builder.scalar(DataType::Float32, 0);
  return broadcast_to(fill, call.read_integers(0));
}

Value lower_range(Call& call) { return range(call.builder, call.input(0), call.input(1), call.input(2)); }

// Column minus row, for the last two axes of x: the number of each element's diagonal.
Value diagonal_numbers(Builder& builder, const Value& x) {
  return subtract(builder, iota(builder, x.shape().back()), unsqueeze(iota(builder, x.shape()[x.rank() - 2]), 1));
}

Value lower_eye_like(Call& call) {
  Builder& builder = call.builder;
  const Value& x = call.input_of_rank(0, 2);
  const Value is_one = equal(builder, diagonal_numbers(builder, x), builder.integers({call.integer("k", 0)}));
  return builder.cast(is_one, call.type("dtype", x.type));
}

Value lower_trilu(Call& call) {
  Builder& builder = call.builder;
  const Value& x = call.input_of_least_rank(0, 2);
  const Value numbers = diagonal_numbers(builder, x);
  const Argument edge = call.item(1).empty() ? Argument(0) : Argument(builder.reshape(call.input(1), {}));
  const Value is_kept =
      call.flag("upper", true) ? greater_equal(builder, numbers, edge) : less_equal(builder, numbers, edge);
  return where(builder, is_kept, x, 0);
}

Value lower_one_hot(Call& call) {
  Builder& builder = call.builder;
  const Value off_and_on = builder.reshape(call.input(2), {2});
  const Value& indices = call.input(0);
  return one_hot(builder, is_float(indices.type) ? builder.cast(indices, DataType::Int64) : indices,
                 call.read_integer(1), select(off_and_on, 0, 1), select(off_and_on, 0, 0), call.integer("axis", -1),
                 /*negative_from_end=*/true);
}

constexpr Operator kOperators[] = {
    {"Constant", {0}, "value value_float value_floats value_int value_ints", lower_constant},
    {"ConstantOfShape", {1}, "value", lower_constant_of_shape},
    {"EyeLike", {1}, "dtype=type k", lower_eye_like},
    {"OneHot", {3}, "axis", lower_one_hot},
    {"Range", {3}, "stash_type=unused", lower_range},
    {"Trilu", {1, 2}, "upper", lower_trilu},
};

}  // namespace

Operators creation_operators() { return kOperators; }

}  // namespace recurra::onnx
