#include "cpu/platform/denormals.hpp"
#include "cpu/recurrence/cell_runner.hpp"
#include "cpu/recurrence/division.hpp"
#include "graph/text.hpp"
#include "plan/node_label.hpp"

namespace recurra::cpu {
namespace {

/// Takes each tile of the batch through all the layers.
class RecurrenceStep final : public Step {
 public:
  RecurrenceStep(const Recurrence& stack, const StepRequest& request)
      : stack_(stack),
        node_(request.node),
        checks_(request.options.check_indices),
        steps_(x().shape()[0]),
        batch_(x().shape()[1]),
        division_(divide_recurrence(stack, steps_, batch_, request.options)) {
    threads_ = division_.threads();
    std::int64_t scratch_bytes = 0;
    std::int64_t widest_input = 0;
    for (const std::vector<Cell>& layer : stack.layers) {
      const CellPlan plan = {steps_, division_.tile_rows, layers_.empty() ? x().view.strides[2] : 1,
                             division_.unit_threads};
      if (!layers_.empty()) widest_input = std::max(widest_input, layer[0].input_size);
      layers_.emplace_back();
      for (const Cell& cell : layer) {
        const CellRunner& runner = *layers_.back().emplace_back(suits_row_runner(cell, plan.tile_rows)
                                                                    ? make_row_runner(cell, plan)
                                                                    : make_unit_runner(cell, plan, request.options));
        scratch_bytes = std::max(scratch_bytes, runner.scratch_bytes());
        workspace_bytes_ = std::max(workspace_bytes_, runner.workspace_bytes());
      }
    }
    scratch_.reserve(scratch_bytes);
    rows_ = shared_.reserve<BatchRow>(batch_);
    workspaces_ = shared_.reserve(workspace_bytes_ * division_.tile_threads * division_.direction_threads);
    handover_floats_ = round_up(element_count(Dims{steps_, division_.tile_rows, widest_input}), kCacheLine);
    // A layer of one cell can write over its input, which it has multiplied by then.
    const bool in_place = std::all_of(
        stack.layers.begin() + 1, stack.layers.end(),
        [&](const std::vector<Cell>& layer) { return layer.size() == 1 || &layer == &stack.layers.back(); });
    handovers_per_tile_ = in_place ? 1 : 2;
    handover_row_ = widest_input;
    handovers_ = shared_.reserve<float>(handover_floats_ * handovers_per_tile_ * division_.tile_threads);
  }

  void run(const Context& context) const override {
    const BatchRow* rows = list_rows(context);
    const int tile_team = division_.direction_threads * division_.unit_threads;
    const std::int64_t tiles = ceil_div(batch_, division_.tile_rows);
    const auto run_one = [&](const Context& own, std::int64_t tile) {
      const Range range = Range::block(tile, division_.tile_rows, batch_);
      run_tile(own, rows + range.first, range.count, own.thread / tile_team);
    };
    context.for_each(tiles, division_.tile_threads, run_one, tile_team);
  }

  std::pair<std::string, std::string> describe() const override {
    auto [kernel, reason] = layers_[0][0]->describe();
    reason += text("; tiles of {} rows", division_.tile_rows);
    if (threads_ > 1) {
      reason += text(", shared {} ways by rows, {} by direction and up to {} by units", division_.tile_threads,
                     division_.direction_threads, division_.unit_threads);
    }
    return {kernel, reason};
  }

 private:
  const Value& x() const { return node_.inputs[Recurrence::kX]; }

  static const Value* find(const std::vector<Value>& values, std::size_t index) {
    return index < values.size() && values[index] ? &values[index] : nullptr;
  }

  static Sequence state(const Context& context, const std::vector<Value>& values, int index) {
    const Value* value = find(values, index);
    if (value == nullptr) return {};
    return {context.start<float>(*value), 0, value->view.strides[0], value->view.strides[1]};
  }

  Sequence output(const Context& context, std::int64_t direction) const {
    const Value* y = find(node_.outputs, Recurrence::kY);
    if (y == nullptr) return {};
    const Dims& strides = y->view.strides;
    return {context.start<float>(*y) + direction * strides[2], strides[0], strides[1], strides[3]};
  }

  /// The longest rows first, so that those still running at any step come first in their tile.
  const BatchRow* list_rows(const Context& context) const {
    auto* rows = context.shared<BatchRow>(rows_);
    const Value* lengths = find(node_.inputs, Recurrence::kLengths);
    for (std::int64_t row = 0; row < batch_; ++row) {
      const std::int64_t length =
          lengths ? context.start<std::int32_t>(*lengths)[row * lengths->view.strides[0]] : steps_;
      if (checks_ && (length < 0 || length > steps_)) {
        fail("{}: the length of row {} is {}, but expected 0 to {}", node_label(node_), row, length, steps_);
      }
      rows[row] = {row, std::clamp<std::int64_t>(length, 0, steps_)};
    }
    if (lengths != nullptr) {
      std::sort(rows, rows + batch_, [](const BatchRow& a, const BatchRow& b) {
        return a.length != b.length ? a.length > b.length : a.index < b.index;
      });
    }
    return rows;
  }

  void run_tile(const Context& context, const BatchRow* rows, std::int64_t row_count, std::int64_t team) const {
    const Dims& x_strides = x().view.strides;
    Sequence input = {context.start<float>(x()), x_strides[0], x_strides[1], x_strides[2]};
    int first_cell = 0;
    for (std::int64_t layer = 0; layer < std::ssize(layers_); ++layer) {
      const bool last = layer + 1 == std::ssize(layers_);
      const std::int64_t slot = team * handovers_per_tile_ + (layer & (handovers_per_tile_ - 1));
      const Sequence handover = {context.shared<float>(handovers_) + slot * handover_floats_,
                                 division_.tile_rows * handover_row_, handover_row_, 1, true};
      const auto run_cell = [&](const Context& own, std::int64_t direction) {
        const Cell& sizes = stack_.layers[layer][direction];
        const int cell = first_cell + static_cast<int>(direction);
        CellTask task = {rows,
                         row_count,
                         input,
                         last ? output(own, direction) : handover,
                         state(own, node_.inputs, Recurrence::initial_h(cell)),
                         state(own, node_.inputs, Recurrence::initial_c(cell)),
                         state(own, node_.outputs, Recurrence::final_h(cell)),
                         state(own, node_.outputs, Recurrence::final_c(cell)),
                         sizes.reverse,
                         own.shared(workspaces_ + own.thread / division_.unit_threads * workspace_bytes_)};
        if (!last) task.y.start += direction * sizes.output_size();
        if (last) clear_unused_steps(task, sizes);
        end_idle_rows(task, sizes);
        const FlushDenormals flush;
        if (task.row_count > 0) layers_[layer][direction]->run(own, task);
      };
      context.for_each(std::ssize(layers_[layer]), division_.direction_threads, run_cell, division_.unit_threads);
      input = handover;
      first_cell += static_cast<int>(layers_[layer].size());
    }
  }

  void clear_unused_steps(const CellTask& task, const Cell& cell) const {
    for (std::int64_t row = task.running_rows(steps_ - 1, task.row_count); row < task.row_count; ++row) {
      for (std::int64_t step = task.rows[row].length; step < steps_; ++step) {
        copy_units({}, task.at(task.y, row, step), cell.output_size());
      }
    }
  }

  /// Writes the final state of the rows that have no steps, and takes them out of the task.
  void end_idle_rows(CellTask& task, const Cell& cell) const {
    const bool keeps = stack_.idle_rows_keep_state;
    while (task.row_count > 0 && task.rows[task.row_count - 1].length == 0) {
      const std::int64_t row = --task.row_count;
      copy_units(keeps ? task.at(task.initial_h, row) : Units(), task.at(task.final_h, row), cell.output_size());
      copy_units(keeps ? task.at(task.initial_c, row) : Units(), task.at(task.final_c, row), cell.hidden_size);
    }
  }

  const Recurrence& stack_;
  const Node& node_;
  bool checks_;
  std::int64_t steps_;
  std::int64_t batch_;
  Division division_;
  std::vector<std::vector<std::unique_ptr<CellRunner>>> layers_;
  std::int64_t workspace_bytes_ = 0;
  // A handover holds a tile's outputs of one layer for the next: [steps, tile rows, handover_row_].
  std::int64_t handover_row_ = 0;
  std::int64_t handover_floats_ = 0;
  std::int64_t handovers_per_tile_ = 0;
  // In the shared scratch memory.
  std::int64_t rows_ = 0;
  std::int64_t workspaces_ = 0;
  std::int64_t handovers_ = 0;
};

}  // namespace

std::unique_ptr<Step> make_step(const Recurrence& stack, const StepRequest& request) {
  return std::make_unique<RecurrenceStep>(stack, request);
}

}  // namespace recurra::cpu
