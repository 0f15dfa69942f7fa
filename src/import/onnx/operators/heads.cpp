#include "import/onnx/operators/heads.hpp"

#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra::onnx {

Value split_heads(const Value& x, std::int64_t heads) {
  if (x.rank() != 3 || x.shape()[2] % heads != 0)
    fail("expected [batch, steps, {} heads * width], got {}", heads, to_string(x.shape()));
  return move_axis(split_axis(x, 2, {heads, x.shape()[2] / heads}), 2, 1);
}

Value merge_heads(Builder& builder, const Value& x) {
  const Dims& shape = x.shape();
  return builder.reshape(move_axis(x, 1, 2), {shape[0], shape[2], element_count(Dims{shape[1], shape[3]})});
}

Value repeat_heads(Builder& builder, const Value& x, std::int64_t heads) {
  Dims shape = x.shape();
  if (shape[1] == heads) return x;
  if (shape[1] == 0 || heads % shape[1] != 0) fail("{} heads cannot share {}", heads, shape[1]);
  Dims repeated = shape;
  repeated.insert(repeated.begin() + 2, heads / shape[1]);
  shape[1] = heads;
  return builder.reshape(broadcast_to(unsqueeze(x, 2), repeated), shape);
}

}  // namespace recurra::onnx
