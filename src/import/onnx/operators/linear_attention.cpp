#include <algorithm>
#include <cmath>

#include "graph/operations/products.hpp"
#include "import/common/limits.hpp"
#include "import/onnx/operators/heads.hpp"
#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

enum Input : std::uint8_t { kQuery, kKey, kValue, kPastState, kDecay, kBeta };

// Each is [batch, heads, steps, width], with as many heads as the state. The last two may be absent.
struct Updates {
  Value key;
  Value value;
  Value retention;
  Value rate;
};

// `state` is [batch, heads, key width, value width].
Value advance(Builder& builder, Value state, const Updates& updates, std::int64_t step) {
  const auto row = [&](const Value& rows) { return slice(rows, 2, step, 1); };
  const auto column = [&](const Value& rows) { return move_axis(row(rows), 2, 3); };
  if (updates.retention) state = multiply(builder, state, column(updates.retention));
  Value written = row(updates.value);
  if (updates.rate) {
    written =
        multiply(builder, row(updates.rate), subtract(builder, written, matmul(builder, row(updates.key), state)));
  }
  return add(builder, state, multiply(builder, column(updates.key), written));
}

Items lower_linear_attention(Call& call) {
  Builder& builder = call.builder;
  const auto heads_of = [&](int index, std::int64_t heads) {
    return split_heads(builder.cast(call.input(index), DataType::Float32), heads);
  };
  const std::int64_t key_heads = call.positive("kv_num_heads");
  const std::int64_t state_heads = call.integer("v_num_heads", 0) == 0 ? key_heads : call.positive("v_num_heads");
  const std::int64_t output_heads = std::max(call.positive("q_num_heads"), state_heads);
  const Value query = repeat_heads(builder, heads_of(kQuery, call.positive("q_num_heads")), output_heads);
  Updates updates{repeat_heads(builder, heads_of(kKey, key_heads), state_heads), heads_of(kValue, state_heads)};
  const std::string_view rule = call.word("update_rule", "gated_delta");
  if (rule.starts_with("gated")) updates.retention = builder.apply(ScalarOp::Exp, heads_of(kDecay, state_heads));
  if (rule.ends_with("delta"))
    updates.rate = heads_of(kBeta, call.input_of_rank(kBeta, 3).shape()[2] == 1 ? 1 : state_heads);

  const std::int64_t batch = query.shape()[0];
  const std::int64_t steps = query.shape()[2];
  if (steps > kMaxLoopTrips) fail("{} steps are more than the limit of {} trips", steps, kMaxLoopTrips);
  const Dims state_shape = {batch, state_heads, query.shape()[3], updates.value.shape()[3]};
  const Value past =
      call.item(kPastState).empty() ? filled(builder, call.input(kQuery).type, state_shape, 0) : call.input(kPastState);
  expect_shape(past, state_shape, "past_state");

  Value state = builder.cast(past, DataType::Float32);
  // Both lists start with an empty piece, which gives the shape when there are no steps.
  std::vector<Value> outputs = {filled(builder, DataType::Float32, {batch, output_heads, 0, state_shape[3]}, 0)};
  std::vector<Value> states = {slice(unsqueeze(state, 1), 1, 0, 0)};
  for (std::int64_t step = 0; step < steps; ++step) {
    call.spend(1);
    state = advance(builder, state, updates, step);
    outputs.push_back(matmul(builder, slice(query, 2, step, 1), repeat_heads(builder, state, output_heads)));
    states.push_back(unsqueeze(state, 1));
  }
  const float given_scale = call.number("scale", 0);
  const double scale = given_scale != 0 ? given_scale : 1 / std::sqrt(static_cast<double>(state_shape[2]));
  const Value output = merge_heads(builder, multiply(builder, builder.concat(outputs, 2), scale));
  return {builder.cast(output, call.input(kQuery).type), builder.cast(state, past.type),
          call.wants_output(2) ? builder.cast(builder.concat(states, 1), past.type) : Value()};
}

constexpr Operator kOperators[] = {
    {"LinearAttention",
     {3, 6, 3},
     "chunk_size=unused kv_num_heads q_num_heads scale update_rule=linear|gated|delta|gated_delta v_num_heads",
     lower_linear_attention},
};

}  // namespace

Operators linear_attention_operators() { return kOperators; }

}  // namespace recurra::onnx
