#include "graph/operations/products.hpp"

#include "graph/operations/elementwise.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra {

Value matmul(Builder& builder, const Value& a, const Value& b) {
  if (a.rank() == 0 || b.rank() == 0 || a.shape().back() != b.shape()[b.rank() == 1 ? 0 : b.rank() - 2]) {
    fail("shapes {} and {} cannot be multiplied", to_string(a.shape()), to_string(b.shape()));
  }
  if (b.rank() <= 2) return builder.contract(a, b, 0, 1);
  if (a.rank() == 1) return builder.contract(a, move_axis(b, -2, 0), 0, 1);

  const Dims batch = broadcast_shapes(a.view.axes(0, a.rank() - 2).shape, b.view.axes(0, b.rank() - 2).shape);
  const auto batched = [&](const Value& matrices) {
    Dims shape = batch;
    shape.insert(shape.end(), matrices.shape().end() - 2, matrices.shape().end());
    return broadcast_to(matrices, shape);
  };
  return builder.contract(batched(a), batched(b), static_cast<int>(batch.size()), 1);
}

Value linear(Builder& builder, const Value& x, const Value& weights, const Value& bias) {
  const Value product = matmul(builder, x, transpose(weights, {1, 0}));
  return bias ? add(builder, product, broadcast_to(bias, product.shape())) : product;
}

}  // namespace recurra
