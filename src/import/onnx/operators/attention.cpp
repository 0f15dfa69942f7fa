#include <cmath>

#include "graph/operations/indexing.hpp"
#include "graph/operations/products.hpp"
#include "import/onnx/operators/heads.hpp"
#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

enum Input : std::uint8_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyCounts };

constexpr double kForbidden = -std::numeric_limits<double>::infinity();

Value with_heads(const Call& call, int index, std::string_view heads) {
  return call.input(index).rank() == 3 ? split_heads(call.input(index), call.positive(heads))
                                       : call.input_of_rank(index, 4);
}

Value after_past(const Call& call, int index, int past) {
  const Value present = with_heads(call, index, "kv_num_heads");
  return call.item(past).empty() ? present : call.builder.concat(std::array{call.input(past), present}, 2);
}

// A mask that is too short forbids the later keys.
Value mask_as_bias(Builder& builder, Value mask, std::int64_t keys, DataType type) {
  mask = mask.type == DataType::Bool ? where(builder, mask, builder.scalar(type, 0), kForbidden)
                                     : builder.cast(mask, type);
  if (mask.rank() == 0) return mask;
  Dims after(mask.rank());
  after.back() = keys - mask.shape().back();
  return pad(builder, mask, Dims(mask.rank()), after, PadMode::Constant, builder.scalar(type, kForbidden));
}

// What is added to the scores: the mask, and minus infinity for each key that a query may not see.
Value attention_bias(const Call& call, std::int64_t queries, std::int64_t keys, DataType type) {
  Builder& builder = call.builder;
  Value bias = filled(builder, type, {queries, keys}, 0);
  if (!call.item(kMask).empty()) bias = add(builder, bias, mask_as_bias(builder, call.input(kMask), keys, type));
  const auto allow_only = [&](const Value& allowed) { bias = where(builder, allowed, bias, kForbidden); };

  const Value key_places = iota(builder, keys);
  Value query_places = unsqueeze(iota(builder, queries), 1);
  if (!call.item(kPastKey).empty()) {
    query_places = add(builder, query_places, static_cast<double>(call.input(kPastKey).shape()[2]));
  } else if (!call.item(kKeyCounts).empty()) {
    const Value counts = along_axis(builder, call.input(kKeyCounts), 0, 4);
    allow_only(less(builder, key_places, counts));
    query_places = add(builder, query_places, subtract(builder, counts, static_cast<double>(queries)));
  }
  const Value ahead = subtract(builder, key_places, query_places);
  if (call.flag("is_causal")) allow_only(less_equal(builder, ahead, 0));
  const auto left = static_cast<double>(call.integer("left_window_size", -1));
  const auto right = static_cast<double>(call.integer("right_window_size", -1));
  if (left >= 0) allow_only(greater_equal(builder, ahead, -left));
  if (right >= 0) allow_only(less_equal(builder, ahead, right));
  return bias;
}

Items lower_attention(Call& call) {
  Builder& builder = call.builder;
  const Value query = with_heads(call, kQuery, "q_num_heads");
  const Value key = after_past(call, kKey, kPastKey);
  const Value value = after_past(call, kValue, kPastValue);
  const std::int64_t heads = query.shape()[1];
  const float scale = call.number("scale", 1 / std::sqrt(static_cast<float>(query.shape()[3])));
  const float cap = call.number("softcap", 0);

  const Value scores =
      multiply(builder, matmul(builder, query, move_axis(repeat_heads(builder, key, heads), 2, 3)), scale);
  const Value capped =
      cap > 0 ? multiply(builder, builder.apply(ScalarOp::Tanh, divide(builder, scores, cap)), cap) : scores;
  const Value bias = attention_bias(call, query.shape()[2], key.shape()[2], query.type);
  const Value biased = add(builder, capped, bias);
  // A query that may see no key gives zeros.
  const Value sees_none = equal(builder, reduce(builder, Reduction::Max, bias, {-1}, /*keep=*/true), kForbidden);
  const Value shares = where(builder, sees_none, 0, softmax(builder, biased, {-1}));
  const Value y =
      builder.cast(matmul(builder, builder.cast(shares, value.type), repeat_heads(builder, value, heads)), query.type);
  const std::array stages = {scores, capped, biased, shares};
  return {call.input(kQuery).rank() == 3 ? merge_heads(builder, y) : y, key, value,
          stages[call.integer("qk_matmul_output_mode", 0)]};
}

Value lower_rotary_embedding(Call& call) {
  Builder& builder = call.builder;
  const Value x = with_heads(call, 0, "num_heads");
  const std::int64_t width = x.shape()[3];
  const std::int64_t turned =
      call.integer("rotary_embedding_dim", 0) == 0 ? width : call.integer("rotary_embedding_dim");
  const auto table = [&](int index) {
    return unsqueeze(call.item(3).empty() ? call.input(index) : take(builder, call.input(index), call.input(3), 0), 1);
  };
  const Value cosine = table(1);
  const Value sine = table(2);
  const int pair_axis = call.flag("interleaved") ? 4 : 3;
  const Value front = slice(x, 3, 0, turned);
  const Value pairs = split_axis(front, 3, pair_axis == 4 ? Dims{turned / 2, 2} : Dims{2, turned / 2});
  const Value first = select(pairs, pair_axis, 0);
  const Value second = select(pairs, pair_axis, 1);
  const std::array halves = {subtract(builder, multiply(builder, cosine, first), multiply(builder, sine, second)),
                             add(builder, multiply(builder, sine, first), multiply(builder, cosine, second))};
  const Value rotated = builder.reshape(stack(builder, halves, pair_axis), front.shape());
  const Value y = builder.concat(std::array{rotated, slice(x, 3, turned, width - turned)}, 3);
  return call.input(0).rank() == 3 ? merge_heads(builder, y) : y;
}

constexpr Operator kOperators[] = {
    // Softmax always runs in fp32.
    {"Attention",
     {3, 7, 4},
     "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode=0|1|2|3 right_window_size scale "
     "softcap softmax_precision=unused",
     lower_attention},
    {"RotaryEmbedding", {3, 4}, "interleaved num_heads rotary_embedding_dim", lower_rotary_embedding},
};

}  // namespace

Operators attention_operators() { return kOperators; }

}  // namespace recurra::onnx
