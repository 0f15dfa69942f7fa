// The Builder's work along axes: reductions, sorting and running totals.

#include <algorithm>
#include <cmath>

#include "graph/builder/types.hpp"
#include "graph/layout.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra {
namespace {

double identity_of(Reduction reduction) {
  if (reduction == Reduction::Max) return -HUGE_VAL;
  if (reduction == Reduction::Min) return HUGE_VAL;
  return reduction == Reduction::Product ? 1 : 0;
}

void require_an_axis(const Value& value) {
  if (value.rank() == 0) fail("expected a tensor with at least one axis, got a scalar");
}

}  // namespace

Value Builder::reduce(Reduction reduction, const Value& value, const Dims& axes) {
  const bool finds_position = reduction == Reduction::ArgMax || reduction == Reduction::ArgMin;
  const bool compares = reduction != Reduction::Sum && reduction != Reduction::Product;
  const Value source = state_->resolve(compares ? in_signed_order(*state_, value) : value);
  std::vector<bool> dropped(source.rank());
  for (const std::int64_t axis : axes) dropped[normalize_axis(axis, source.rank())] = true;

  Value operand{source.tensor, source.type, {{}, {}, source.view.offset}};
  const auto take_axis = [&](std::int64_t axis) {
    operand.view.shape.push_back(source.shape()[axis]);
    operand.view.strides.push_back(source.view.strides[axis]);
  };
  for (int axis = 0; axis < source.rank(); ++axis) {
    if (!dropped[axis]) take_axis(axis);
  }
  const View kept = operand.view;
  for (const std::int64_t axis : finds_position ? row_major_order(source.rank()) : memory_order(source.view)) {
    if (dropped[axis] && source.shape()[axis] != 1) take_axis(axis);
  }

  const int reduced_rank = operand.rank() - kept.rank();
  if (finds_position && (kept.count() == 0 || reduced_rank == 0)) return state_->zeros(DataType::Int64, kept.shape);
  if (operand.count() == 0) {
    if (finds_position)
      fail("shape {} has no element to choose along axes {}", to_string(value.shape()), to_string(axes));
    return broadcast_to(scalar(value.type, identity_of(reduction)), kept.shape);
  }
  if (reduced_rank == 0) return reshape(value, kept.shape);

  const Expression prologue{{{ScalarOp::Operand, operand.element()}}, {0}};
  const Value result =
      state_->emit_one(Reduce{reduction, reduced_rank, 1, prologue}, {operand},
                       finds_position ? DataType::Int64 : value.type, laid_out(kept.shape, memory_order(kept)));
  return compares ? in_signed_order(*state_, result) : wrap(*state_, result);
}

std::pair<Value, Value> Builder::sort(const Value& value, std::int64_t count, bool descending) {
  require_an_axis(value);
  Dims shape = value.shape();
  if (count < 0 || count > shape.back()) fail("expected from 0 to {} elements to choose, got {}", shape.back(), count);
  shape.back() = count;
  if (element_count(shape) == 0) return {state_->zeros(value.type, shape), state_->zeros(DataType::Int64, shape)};
  const View view = View::dense(shape);
  const std::vector<Value> results = state_->emit(Sort{descending}, {state_->resolve(in_signed_order(*state_, value))},
                                                  {new_output(value.type, view), new_output(DataType::Int64, view)});
  return {in_signed_order(*state_, results[0]), results[1]};
}

Value Builder::accumulate(Reduction reduction, const Value& value) {
  require_an_axis(value);
  if (value.count() == 0 || value.shape().back() == 1) return value;
  const Value source = state_->resolve(value);
  return wrap(*state_, state_->emit_one(Accumulate{reduction}, {source}, value.type,
                                        laid_out(source.shape(), memory_order(source.view))));
}

}  // namespace recurra
