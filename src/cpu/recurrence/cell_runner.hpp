#pragma once

#include <memory>

#include "cpu/recurrence/packed_cell.hpp"
#include "cpu/step.hpp"

namespace recurra::cpu {

/// A row of the batch.
struct BatchRow {
  std::int64_t index;
  std::int64_t length;
};

/// Floats [steps, rows, units] or [rows, units]. Without a start they are absent.
struct Sequence {
  float* start = nullptr;
  std::int64_t step_stride = 0;
  std::int64_t row_stride = 0;
  std::int64_t unit_stride = 1;
  bool holds_tile = false;  ///< Its rows are those of one tile, in order, rather than the whole batch.

  std::int64_t offset(std::int64_t step, const BatchRow* rows, std::int64_t row) const {
    return step * step_stride + (holds_tile ? row : rows[row].index) * row_stride;
  }
};

/// One cell's work on one tile of the batch.
struct CellTask {
  const BatchRow* rows = nullptr;  ///< The longest first.
  std::int64_t row_count = 0;
  Sequence x;
  Sequence y;  ///< Only the steps that a row runs are written.
  Sequence initial_h;
  Sequence initial_c;
  Sequence final_h;
  Sequence final_c;
  std::byte* workspace = nullptr;
};

/// The sizes that a runner is made for.
struct CellPlan {
  std::int64_t steps = 0;
  std::int64_t tile_rows = 0;
  std::int64_t x_unit_stride = 1;
  int threads = 1;  ///< For one task.
  bool idle_rows_keep_state = false;
};

/// Runs a cell through time. It multiplies the inputs of a chunk of steps at once, then runs those steps.
class CellRunner {
 public:
  CellRunner(const Cell& cell, const CellPlan& plan, const StepOptions& options);

  const PackedCell& weights() const { return *cell_; }
  std::int64_t workspace_bytes() const { return workspace_.bytes(); }
  /// Taken from the start of each thread's scratch memory.
  std::int64_t scratch_bytes() const { return scratch_bytes_; }
  int step_threads() const { return step_threads_; }

  void run(const Context& context, const CellTask& task) const;

 private:
  /// The rows that run one step, and where their data is.
  struct StepData {
    std::int64_t rows;
    float* input_sums;
    const float* previous;
    float* between;  ///< What the first of two phases gives.
    float* h;
    float* c;
    bool backwards;
  };

  std::int64_t time_of(std::int64_t step, const BatchRow& row) const { return reverse_ ? row.length - 1 - step : step; }
  void load_state(const CellTask& task) const;
  void multiply_inputs(const Context& context, const CellTask& task, Range steps, bool backwards) const;
  void run_steps(const Context& context, const CellTask& task, Range steps) const;
  void run_phase(const Context& context, const StepData& step, std::size_t phase, Range vectors) const;
  void store_outputs(const CellTask& task, Range steps) const;

  std::shared_ptr<const PackedCell> cell_;
  CellPlan plan_;
  bool reverse_;
  std::int64_t chunk_steps_ = 0;
  std::int64_t state_stride_ = 0;
  std::int64_t sums_stride_ = 0;
  std::int64_t task_vectors_ = 0;  ///< Of units, in one task of a step.
  int input_threads_ = 1;
  int step_threads_ = 1;
  double row_step_us_ = 0;
  std::vector<std::int64_t> x_depths_;
  std::vector<std::int64_t> state_depths_;
  std::vector<std::int64_t> state_rows_;

  ScratchLayout workspace_;
  std::int64_t x_rows_ = 0;
  std::int64_t input_sums_ = 0;
  std::int64_t history_ = 0;  ///< h before the chunk, and after each of its steps.
  std::int64_t between_ = 0;
  std::int64_t c_ = 0;
  std::int64_t scratch_bytes_ = 0;
};

}  // namespace recurra::cpu
