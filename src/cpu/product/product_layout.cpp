#include "cpu/product/product_layout.hpp"

#include "cpu/grid.hpp"
#include "graph/views.hpp"

namespace recurra::cpu {
namespace {

/// Gives a value all the product's axes. It has those of `own`.
Value spread(const Value& value, const Dims& own, const Dims& shape) {
  Value result = {value.tensor, value.type, {shape, Dims(shape.size(), 0), value.view.offset}};
  for (std::size_t axis = 0; axis < own.size(); ++axis) result.view.strides[own[axis]] = value.view.strides[axis];
  return result;
}

double size_of(const Dims& axes, const Dims& shape) {
  double size = 1;
  for (const std::int64_t axis : axes) size *= static_cast<double>(shape[axis]);
  return size;
}

/// The share of the lanes that so many columns fill, and a little more if their results are adjacent.
double column_merit(const Dims& axes, const View& output) {
  const double size = size_of(axes, output.shape);
  const bool adjacent =
      std::ranges::any_of(axes, [&](std::int64_t axis) { return output.strides[axis] == 1 && output.shape[axis] > 1; });
  return std::min(size, 16.0) + (adjacent ? 2 : 0);
}

}  // namespace

ProductLayout::ProductLayout(const MatMul& product, const StepRequest& request) {
  const Node& node = request.node;
  const View& output = node.outputs[0].view;
  const Dims all_batch = axis_range(0, product.batch_rank);
  Dims rows = axis_range(product.batch_rank, product.row_rank);
  Dims columns = axis_range(product.batch_rank + product.row_rank, product.column_rank);
  Dims depth = axis_range(output.rank(), product.depth_rank);
  Dims shape = output.shape;
  shape.insert(shape.end(), node.inputs[0].shape().end() - product.depth_rank, node.inputs[0].shape().end());
  a = spread(node.inputs[0], joined(joined(all_batch, rows), depth), shape);
  b = spread(node.inputs[1], joined(joined(all_batch, depth), columns), shape);

  const bool constant_a = request.is_weight(a);
  if (constant_a == request.is_weight(b) ? column_merit(rows, output) > column_merit(columns, output) : constant_a) {
    std::swap(a, b);
    std::swap(rows, columns);
    b_input = 0;
  }
  constant_b = request.is_weight(b);

  Dims batch;
  for (const std::int64_t axis : all_batch) {
    (b.view.strides[axis] == 0 || shape[axis] == 1 ? rows
     : a.view.strides[axis] == 0                   ? columns
                                                   : batch)
        .push_back(axis);
  }
  sort_by_stride(rows, output);
  sort_by_stride(columns, output);
  sort_by_stride(depth, a.view);
  batch_rank = static_cast<int>(batch.size());
  row_rank = static_cast<int>(rows.size());
  column_rank = static_cast<int>(columns.size());
  depth_rank = product.depth_rank;

  const Dims order = joined(joined(batch, rows), columns);
  ending = with_axes(joined({node.inputs.begin() + 2, node.inputs.end()}, node.outputs), order);
  std::vector<Value> operands = with_axes(std::array{a, b}, joined(order, depth));
  a = std::move(operands[0]);
  b = std::move(operands[1]);
}

ProductLayout ProductLayout::sliced(int axis, std::int64_t first, std::int64_t count, std::int64_t step) const {
  ProductLayout result = *this;
  result.a = slice(a, axis, first, count, step);
  result.b = slice(b, axis, first, count, step);
  for (Value& value : result.ending) value = slice(std::move(value), axis, first, count, step);
  return result;
}

bool ProductLayout::suits_reduction() const {
  if (depth() == 0 || (!constant_b && rows() == 1)) return true;
  const Grid depths(std::array{a, b}, first_depth_axis(), depth_rank);
  const bool adjacent = depths.run_stride(0) == sizeof(float) && depths.run_stride(1) == sizeof(float);
  return columns() <= 2 && adjacent && depths.run_length() >= 16;
}

std::optional<Addend> split_addend(const Expression& epilogue) {
  const std::vector<Term>& terms = epilogue.terms;
  std::optional<Addend> addend;
  int uses = 0;
  for (std::int32_t index = 0; index < std::ssize(terms); ++index) {
    const Term& term = terms[index];
    for (int argument = 0; argument < argument_count(term.op); ++argument) {
      if (terms[term.arguments[argument]].op != ScalarOp::Result) continue;
      ++uses;
      if (term.op != ScalarOp::Add || terms[term.arguments[1 - argument]].op != ScalarOp::Operand) continue;
      addend = {static_cast<std::size_t>(terms[term.arguments[1 - argument]].immediate), epilogue};
      addend->rest.terms[index] = {ScalarOp::Result};
      if (epilogue.results[0] == index) addend->rest = {};
    }
  }
  return uses == 1 && terms[epilogue.results[0]].op != ScalarOp::Result ? addend : std::nullopt;
}

}  // namespace recurra::cpu
