#include "cpu/steps/reduce_layout.hpp"

#include <algorithm>

#include "cpu/grid.hpp"
#include "cpu/product/weight_cache.hpp"
#include "cpu/steps/scalar_fold.hpp"
#include "graph/layout.hpp"

namespace recurra::cpu {
namespace {

constexpr std::int64_t kAdjacent = sizeof(float);

std::int64_t footprint(const Value& value) { return without_broadcast(value.view).count(); }

/// The same F32 constant in row-major order, with its broadcasts kept.
Value repacked(const Value& value, const StepRequest& request) {
  const Constant& constant = *request.graph.tensor(value).constant;
  const View distinct = without_broadcast(value.view);
  const Dims packing = joined(joined({distinct.offset}, distinct.shape), distinct.strides);
  Value result = value;
  result.tensor = request.tensors.add(request.options.weights->get<AlignedBuffer>(constant.digest(), packing, [&] {
    AlignedBuffer buffer(distinct.count() * kAdjacent);
    float* next = buffer.floats();
    for_each_element(distinct, [&](std::int64_t element) { *next++ = constant.as<float>()[element]; });
    return buffer;
  }));
  result.view = {value.shape(), View::dense(distinct.shape).strides};
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (distinct.shape[axis] == 1) result.view.strides[axis] = 0;
  }
  return result;
}

/// How well vectors would do along a grid's runs.
std::int64_t merit(const Grid& grid, const std::vector<bool>& repackable) {
  bool adjacent = true;
  bool moves = false;
  for (std::size_t operand = 0; operand < repackable.size(); ++operand) {
    const std::int64_t stride = grid.run_stride(operand);
    adjacent = adjacent && (stride == 0 || stride == kAdjacent || repackable[operand]);
    moves = moves || stride != 0;
  }
  return std::min<std::int64_t>(grid.run_length(), 32) * (adjacent && moves ? 5 : 1);
}

}  // namespace

Element reduced_element(const Reduce& reduce) { return reduce.prologue.terms[reduce.prologue.results[0]].element; }

FoldKind fold_kind(Reduction reduction) {
  if (reduction == Reduction::Sum) return FoldKind::Sum;
  if (reduction == Reduction::Product) return FoldKind::Product;
  return reduction == Reduction::Max ? FoldKind::Max : FoldKind::Min;
}

ReduceLayout::ReduceLayout(const Reduce& reduce, std::span<const Value> values, const StepRequest& request) {
  const auto sources = values.first(reduce.operands);
  const View& largest = std::ranges::max_element(sources, {}, footprint)->view;
  std::vector<bool> repackable;
  for (const Value& source : sources) {
    repackable.push_back(&source.view != &largest && source.element() == Element::F32 && request.is_weight(source));
  }
  const int kept_rank = values.back().rank();
  Dims kept = axis_range(0, kept_rank);
  Dims reduced = axis_range(kept_rank, reduce.reduced_rank);
  sort_by_stride(kept, largest);
  if (!finds_position(reduce.reduction)) sort_by_stride(reduced, largest);

  const Grid kept_grid(with_axes(values, kept), 0, kept_rank);
  const Grid reduced_grid(with_axes(sources, reduced), 0, reduce.reduced_rank);
  keeps_columns = reduced_element(reduce) == Element::F32 && !finds_position(reduce.reduction) &&
                  merit(kept_grid, repackable) >= merit(reduced_grid, repackable);
  tap_rank = reduce.reduced_rank - (keeps_columns ? 0 : reduced_grid.run_rank());
  row_rank = kept_rank - (keeps_columns ? kept_grid.run_rank() : 0);
  ending = with_axes(values.subspan(reduce.operands), kept);
  reduced.insert(reduced.begin() + tap_rank, kept.begin(), kept.end());
  operands = with_axes(sources, reduced);
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    const std::int64_t stride = (keeps_columns ? kept_grid : reduced_grid).run_stride(operand);
    if (repackable[operand] && stride != 0 && stride != kAdjacent)
      operands[operand] = repacked(operands[operand], request);
  }
}

std::optional<DirectFold> find_direct_fold(const Reduce& reduce, const ReduceLayout& layout) {
  if (reduced_element(reduce) != Element::F32 || finds_position(reduce.reduction)) return {};
  const Grid columns(layout.operands, layout.tap_rank + layout.row_rank, layout.column_rank());
  const std::vector<Term>& terms = reduce.prologue.terms;
  const auto steps_by = [&](const Term& term, std::int64_t stride) {
    return term.op == ScalarOp::Operand && (columns.count() == 1 || columns.run_stride(term.immediate) == stride);
  };
  const Term& root = terms[reduce.prologue.results[0]];
  if (steps_by(root, kAdjacent)) return DirectFold{fold_kind(reduce.reduction), {layout.operands[root.immediate]}};
  if (root.op != ScalarOp::Mul || reduce.reduction != Reduction::Sum) return {};
  for (int side = 0; side < 2; ++side) {
    const Term& a = terms[root.arguments[side]];
    const Term& b = terms[root.arguments[1 - side]];
    if (!steps_by(a, kAdjacent) || !(steps_by(b, kAdjacent) || steps_by(b, 0))) continue;
    return DirectFold{steps_by(b, kAdjacent) ? FoldKind::Dot : FoldKind::Scaled,
                      {layout.operands[a.immediate], layout.operands[b.immediate]}};
  }
  return {};
}

}  // namespace recurra::cpu
