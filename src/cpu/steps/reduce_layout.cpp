#include "cpu/steps/reduce_layout.hpp"

#include <algorithm>

#include "cpu/grid.hpp"
#include "cpu/steps/scalar_fold.hpp"

namespace recurra::cpu {
namespace {

constexpr std::int64_t kAdjacent = sizeof(float);

/// The elements that a view steps through, without its broadcasts.
double footprint(const Value& value) {
  double count = 1;
  for (int axis = 0; axis < value.rank(); ++axis) {
    count *= value.view.strides[axis] == 0 ? 1 : static_cast<double>(value.shape()[axis]);
  }
  return count;
}

/// How well vectors would do along a grid's runs.
std::int64_t merit(const Grid& grid, std::size_t operands) {
  bool adjacent = true;
  bool moves = false;
  for (std::size_t operand = 0; operand < operands; ++operand) {
    adjacent = adjacent && (grid.run_stride(operand) == 0 || grid.run_stride(operand) == kAdjacent);
    moves = moves || grid.run_stride(operand) != 0;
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

ReduceLayout::ReduceLayout(const Reduce& reduce, std::span<const Value> values) {
  const auto sources = values.first(reduce.operands);
  const View& largest = std::ranges::max_element(sources, {}, footprint)->view;
  const int kept_rank = values.back().rank();
  Dims kept = axis_range(0, kept_rank);
  Dims reduced = axis_range(kept_rank, reduce.reduced_rank);
  sort_by_stride(kept, largest);
  if (!finds_position(reduce.reduction)) sort_by_stride(reduced, largest);

  const Grid kept_grid(with_axes(values, kept), 0, kept_rank);
  const Grid reduced_grid(with_axes(sources, reduced), 0, reduce.reduced_rank);
  keeps_columns = reduced_element(reduce) == Element::F32 && !finds_position(reduce.reduction) &&
                  merit(kept_grid, sources.size()) >= merit(reduced_grid, sources.size());
  tap_rank = reduce.reduced_rank - (keeps_columns ? 0 : reduced_grid.run_rank());
  row_rank = kept_rank - (keeps_columns ? kept_grid.run_rank() : 0);
  ending = with_axes(values.subspan(reduce.operands), kept);
  reduced.insert(reduced.begin() + tap_rank, kept.begin(), kept.end());
  operands = with_axes(sources, reduced);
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
