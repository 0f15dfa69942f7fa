// The Builder's matrix products.

#include <algorithm>
#include <cstdlib>

#include "graph/builder/types.hpp"
#include "graph/layout.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra {
namespace {

/// An axis of a product, with its stride in each operand: zero in one that lacks it.
struct Axis {
  std::int64_t size = 1;
  std::int64_t a_stride = 0;
  std::int64_t b_stride = 0;
  int place = 0;  ///< Among the axes of the result.
};
using Axes = std::vector<Axis>;

struct Product {
  Value a;
  Value b;
  Axes batch;
  Axes rows;
  Axes depth;
  Axes columns;
};

Value over(const Value& value, std::int64_t Axis::*stride, std::initializer_list<const Axes*> groups) {
  Value result{value.tensor, value.type, {{}, {}, value.view.offset}};
  for (const Axes* group : groups) {
    for (const Axis& axis : *group) {
      result.view.shape.push_back(axis.size);
      result.view.strides.push_back(axis.*stride);
    }
  }
  return result;
}

/// Sorts the axes. One of the batch that only one operand moves along is a row or a column, and one that neither
/// does is computed once.
Product classify(const Value& a, const Value& b, int batch_rank, int depth_rank) {
  Product product{a, b};
  const int row_end = a.rank() - depth_rank;
  const auto add = [](Axes& group, Axis axis) {
    if (axis.a_stride == 0 && axis.b_stride == 0) axis.size = 1;
    group.push_back(axis);
  };
  for (int index = 0; index < batch_rank; ++index) {
    const Axis axis{a.shape()[index], a.view.strides[index], b.view.strides[index], index};
    add(axis.size == 1 || axis.b_stride == 0 ? product.rows
        : axis.a_stride == 0                 ? product.columns
                                             : product.batch,
        axis);
  }
  for (int index = batch_rank; index < row_end; ++index)
    add(product.rows, {a.shape()[index], a.view.strides[index], 0, index});
  for (int index = 0; index < depth_rank; ++index) {
    product.depth.push_back(
        {a.shape()[row_end + index], a.view.strides[row_end + index], b.view.strides[batch_rank + index]});
  }
  for (int index = batch_rank + depth_rank; index < b.rank(); ++index) {
    add(product.columns, {b.shape()[index], 0, b.view.strides[index], row_end + index - batch_rank - depth_rank});
  }
  return product;
}

void swap_operands(Product& product) {
  std::swap(product.a, product.b);
  std::swap(product.rows, product.columns);
  for (Axes* group : {&product.batch, &product.rows, &product.depth, &product.columns}) {
    for (Axis& axis : *group) std::swap(axis.a_stride, axis.b_stride);
  }
}

/// Many products with hardly any columns, side by side in memory, as in a depthwise convolution. Tiles would be
/// nearly empty, while a reduction works across the batch.
bool is_depthwise(const Product& product) {
  constexpr std::int64_t kFewColumns = 4;
  return over(product.b, &Axis::b_stride, {&product.columns}).count() <= kFewColumns &&
         std::ranges::any_of(product.batch, [](const Axis& axis) { return std::abs(axis.a_stride) == 1; });
}

/// The result is [batch..., rows..., columns...]. In memory the columns are innermost, and the rest follows `a`.
Value emit_product(Recorder& recorder, const Product& product, DataType type) {
  const auto& [a, b, batch, rows, depth, columns] = product;
  Dims order = memory_order(over(a, &Axis::a_stride, {&batch, &rows}).view);
  const Dims shape = over(a, &Axis::a_stride, {&batch, &rows, &columns}).shape();
  while (order.size() < shape.size()) order.push_back(std::ssize(order));
  const auto rank = [](const Axes& axes) { return static_cast<int>(axes.size()); };

  if (is_float(type) && !is_depthwise(product)) {
    return recorder.emit_one(
        MatMul{rank(batch), rank(rows), rank(depth), rank(columns)},
        {over(a, &Axis::a_stride, {&batch, &rows, &depth}), over(b, &Axis::b_stride, {&batch, &depth, &columns})}, type,
        laid_out(shape, order));
  }
  const Element element = element_of(type);
  const Expression prologue{
      {{ScalarOp::Operand, element, {}, 0}, {ScalarOp::Operand, element, {}, 1}, {ScalarOp::Mul, element, {0, 1}}},
      {2}};
  return wrap(recorder, recorder.emit_one(Reduce{Reduction::Sum, rank(depth), 2, prologue},
                                          {over(a, &Axis::a_stride, {&batch, &rows, &columns, &depth}),
                                           over(b, &Axis::b_stride, {&batch, &rows, &columns, &depth})},
                                          type, laid_out(shape, order)));
}

Dims result_shape(const Value& a, const Value& b, int batch_rank, int depth_rank) {
  const int row_end = a.rank() - depth_rank;
  if (std::min(a.rank(), b.rank()) < batch_rank + depth_rank ||
      a.view.axes(0, batch_rank).shape != b.view.axes(0, batch_rank).shape ||
      a.view.axes(row_end, depth_rank).shape != b.view.axes(batch_rank, depth_rank).shape) {
    fail("shapes {} and {} cannot be multiplied", to_string(a.shape()), to_string(b.shape()));
  }
  Dims shape(a.shape().begin(), a.shape().begin() + row_end);
  shape.insert(shape.end(), b.shape().begin() + batch_rank + depth_rank, b.shape().end());
  return shape;
}

}  // namespace

Value Builder::contract(const Value& a, const Value& b, int batch_rank, int depth_rank) {
  const Dims shape = result_shape(a, b, batch_rank, depth_rank);
  const auto widened = [&](const Value& value) {
    const bool narrow = !is_float(value.type) && byte_size(value.type) < byte_size(DataType::Int32);
    return state_->resolve(narrow ? cast(value, DataType::Int32) : value);
  };
  Product product = classify(widened(a), widened(b), batch_rank, depth_rank);
  const DataType type = common_type(product.a.type, product.b.type);
  if (a.count() == 0 || b.count() == 0) return state_->zeros(type, shape);
  if (graph().is_constant(product.a) && !graph().is_constant(product.b)) swap_operands(product);
  if (product.depth.empty()) product.depth.emplace_back();

  Dims order(shape.size());
  std::int64_t index = 0;
  for (const Axes* group : {&product.batch, &product.rows, &product.columns}) {
    for (const Axis& axis : *group) order[axis.place] = index++;
  }
  return broadcast_to(transpose(emit_product(*state_, product, type), order), shape);
}

}  // namespace recurra
