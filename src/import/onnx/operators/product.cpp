#include "graph/operations/indexing.hpp"
#include "graph/operations/products.hpp"
#include "import/onnx/operators/einsum.hpp"
#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

Value transposed_if(const Call& call, std::string_view flag, const Value& matrices) {
  return call.flag(flag) && matrices.rank() > 1 ? move_axis(matrices, -1, -2) : matrices;
}

Value lower_matmul(Call& call) { return matmul(call.builder, call.input(0), call.input(1)); }

Value lower_gemm(Call& call) {
  Builder& builder = call.builder;
  const DataType type = call.input(0).type;
  const float alpha = call.number("alpha", 1);
  const float beta = call.number("beta", 1);
  // Integers stay exact unless a factor makes them pass through floats.
  const DataType working = is_float(type) || (alpha == 1 && beta == 1) ? type : DataType::Float32;
  const auto scaled = [&](const Value& value, float factor) {
    const Value term = builder.cast(value, working);
    return factor == 1 ? term : multiply(builder, term, factor);
  };
  Value result = scaled(matmul(builder, transposed_if(call, "transA", call.input(0)),
                               transposed_if(call, "transB", call.input_of_rank(1, 2))),
                        alpha);
  if (!call.item(2).empty() && beta != 0)
    result = add(builder, result, broadcast_to(scaled(call.input(2), beta), result.shape()));
  return builder.cast(result, type);
}

Value lower_einsum(Call& call) { return einsum(call.builder, call.word("equation"), call.inputs()); }

Value lower_grouped_matmul(Call& call) {
  Builder& builder = call.builder;
  const Value& groups = call.input_of_rank(2, 2);
  const Value weights = take(builder, transposed_if(call, "transB", call.input_of_rank(1, 3)), groups, 0);
  const Value result = einsum(builder, "mk,mskn->msn", std::array{call.input(0), weights});
  return call.item(3).empty() ? result : add(builder, result, take(builder, call.input_of_rank(3, 2), groups, 0));
}

constexpr Operator kOperators[] = {
    {"Einsum", {1, kAny}, "equation", lower_einsum},
    {"Gemm", {2, 3}, "alpha beta transA transB", lower_gemm},
    {"GroupedMatMul", {3, 4}, "transB", lower_grouped_matmul},
    {"MatMul", {2}, "", lower_matmul},
};

}  // namespace

Operators product_operators() { return kOperators; }

}  // namespace recurra::onnx
