#include "cpu/steps/map.hpp"

#include <cstdlib>

#include "cpu/cost.hpp"

namespace recurra::cpu {
namespace {

constexpr std::int64_t kTaskElements = 16384;

/// The axis that is best run beside the columns: one along which a strided operand is contiguous, so that a copy can
/// transpose squares, or else the longest when the next one is short.
void choose_row_axis(std::span<const Value> values, Dims& order, int row_rank) {
  if (row_rank < 2) return;
  const auto rows_end = order.begin() + row_rank;
  const Dims& shape = values[0].shape();
  for (const Value& value : values) {
    if (std::abs(value.view.strides[order.back()]) <= 1) continue;
    const auto adjacent = std::find_if(
        order.begin(), rows_end, [&](std::int64_t axis) { return value.view.strides[axis] == 1 && shape[axis] >= 4; });
    if (adjacent != rows_end) return void(std::rotate(adjacent, adjacent + 1, rows_end));
  }
  const auto longest = std::max_element(order.begin(), rows_end, [&](auto a, auto b) { return shape[a] < shape[b]; });
  const std::int64_t run = Grid(with_axes(values, order), 0, row_rank).run_length();
  if (run < 8 && shape[*longest] > run) std::rotate(longest, longest + 1, rows_end);
}

Elementwise arrange(const Expression& expression, std::span<const Value> values, std::size_t operands) {
  if (values[0].rank() <= 1) return {expression, values, operands, 0};
  Dims order = axis_range(0, values[0].rank());
  sort_by_stride(order, values[operands].view);
  const int row_rank = values[0].rank() - Grid(with_axes(values, order), 0, values[0].rank()).run_rank();
  choose_row_axis(values, order, row_rank);
  return {expression, with_axes(values, order), operands, row_rank};
}

class MapStep final : public Step {
 public:
  MapStep(std::vector<WholeMap> maps, const StepRequest& request) : maps_(std::move(maps)) {
    threads_ = request.options.threads_for(request.microseconds);
    std::int64_t bytes = 0;
    for (const WholeMap& map : maps_) bytes = std::max(bytes, map.scratch_bytes());
    scratch_.reserve(bytes);
  }

  void run(const Context& context) const override {
    for (const WholeMap& map : maps_) map.run(context, threads_);
  }

  std::pair<std::string, std::string> describe() const override { return {"blocks", "the only kernel"}; }

 private:
  std::vector<WholeMap> maps_;
};

}  // namespace

WholeMap::WholeMap(const Expression& expression, std::span<const Value> values, std::size_t operands)
    : elementwise_(arrange(expression, values, operands)) {
  // Several rows at a time, so that a transposition uses whole cache lines.
  const std::int64_t least_rows = std::clamp<std::int64_t>(elementwise_.rows(), 1, 16);
  task_columns_ = std::clamp<std::int64_t>(elementwise_.columns(), 1, kTaskElements / least_rows);
  task_rows_ = kTaskElements / task_columns_;
  task_us_ = expression_us(expression, std::min(task_rows_, elementwise_.rows()) * task_columns_);
}

WholeMap WholeMap::copy(const Value& from, const Value& to) {
  return {identity_expression(from.element()), std::array{from, to}, 1};
}

void WholeMap::run(const Context& context, int threads) const {
  const std::int64_t rows = elementwise_.rows();
  const std::int64_t columns = elementwise_.columns();
  if (rows <= task_rows_ && columns <= task_columns_) {
    elementwise_.run(context, context.scratch(0), {0, rows}, {0, columns});
    return context.spend(task_us_);
  }
  const std::int64_t column_tasks = ceil_div(columns, task_columns_);
  context.for_each(ceil_div(rows, task_rows_) * column_tasks, threads, [&](const Context& own, std::int64_t task) {
    elementwise_.run(own, own.scratch(0), Range::block(task / column_tasks, task_rows_, rows),
                     Range::block(task % column_tasks, task_columns_, columns));
    own.spend(task_us_);
  });
}

std::unique_ptr<Step> make_step(const Map& map, const StepRequest& request) {
  std::vector<WholeMap> maps;
  maps.emplace_back(map.expression, joined(request.node.inputs, request.node.outputs), request.node.inputs.size());
  return std::make_unique<MapStep>(std::move(maps), request);
}

std::unique_ptr<Step> make_step(const Copy& /*copy*/, const StepRequest& request) {
  const Node& node = request.node;
  std::vector<WholeMap> maps;
  for (std::size_t index = 0; index < node.inputs.size(); ++index) {
    if (node.outputs[index].count() > 0) maps.push_back(WholeMap::copy(node.inputs[index], node.outputs[index]));
  }
  return std::make_unique<MapStep>(std::move(maps), request);
}

}  // namespace recurra::cpu
