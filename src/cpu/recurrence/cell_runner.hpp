#pragma once

#include <cstring>
#include <memory>

#include "cpu/step.hpp"

namespace recurra::cpu {

/// A row of the batch.
struct BatchRow {
  std::int64_t index;
  std::int64_t length;
};

/// Floats that are evenly spaced. Without a start they read as zeros, and writing them does nothing.
struct Units {
  float* start = nullptr;
  std::int64_t stride = 1;
};

inline void copy_units(Units from, Units to, std::int64_t count) {
  if (to.start == nullptr) return;
  if (to.stride == 1 && from.start == nullptr) return void(std::memset(to.start, 0, count * sizeof(float)));
  if (to.stride == 1 && from.stride == 1) return void(std::memcpy(to.start, from.start, count * sizeof(float)));
  for (std::int64_t unit = 0; unit < count; ++unit) {
    to.start[unit * to.stride] = from.start == nullptr ? 0 : from.start[unit * from.stride];
  }
}

/// Floats [steps, rows, units] or [rows, units]. Without a start they are absent.
struct Sequence {
  float* start = nullptr;
  std::int64_t step_stride = 0;
  std::int64_t row_stride = 0;
  std::int64_t unit_stride = 1;
  bool holds_tile = false;  ///< Its rows are those of one tile, in order, rather than the whole batch.
};

/// One cell's work on those rows of a tile of the batch that have steps.
struct CellTask {
  const BatchRow* rows = nullptr;  ///< The longest first.
  std::int64_t row_count = 0;
  Sequence x;
  Sequence y;  ///< Only the steps that a row runs are written.
  Sequence initial_h;
  Sequence initial_c;
  Sequence final_h;
  Sequence final_c;
  bool reverse = false;
  std::byte* workspace = nullptr;

  std::int64_t offset(const Sequence& sequence, std::int64_t row, std::int64_t time) const {
    return time * sequence.step_stride + (sequence.holds_tile ? row : rows[row].index) * sequence.row_stride;
  }
  Units at(const Sequence& sequence, std::int64_t row, std::int64_t time = 0) const {
    return {sequence.start == nullptr ? nullptr : sequence.start + offset(sequence, row, time), sequence.unit_stride};
  }
  /// The position in x and y of a row's step.
  std::int64_t time(std::int64_t row, std::int64_t step) const { return reverse ? rows[row].length - 1 - step : step; }
  /// How many of the first `count` rows run a step.
  std::int64_t running_rows(std::int64_t step, std::int64_t count) const {
    while (count > 0 && rows[count - 1].length <= step) --count;
    return count;
  }
  template <class T = float>
  T* in_workspace(std::int64_t offset) const {
    return reinterpret_cast<T*>(workspace + offset);
  }
};

/// The sizes that a runner is made for.
struct CellPlan {
  std::int64_t steps = 0;
  std::int64_t tile_rows = 0;
  std::int64_t x_unit_stride = 1;
  int threads = 1;  ///< For one task.
};

/// Runs a cell through time. The caller flushes denormals.
class CellRunner {
 public:
  virtual ~CellRunner() = default;
  virtual void run(const Context& context, const CellTask& task) const = 0;
  virtual std::pair<std::string, std::string> describe() const = 0;

  std::int64_t workspace_bytes() const { return workspace_.bytes(); }
  /// Taken from the start of each thread's scratch memory.
  std::int64_t scratch_bytes() const { return scratch_bytes_; }

 protected:
  ScratchLayout workspace_;
  std::int64_t scratch_bytes_ = 0;
};

/// Its vectors hold neighbouring units of one row. It runs any cell, which must outlive it.
std::unique_ptr<CellRunner> make_unit_runner(const Cell& cell, const CellPlan& plan, const StepOptions& options);

/// Its vectors hold one unit of neighbouring rows, which suits cells whose units would leave half a vector empty.
std::unique_ptr<CellRunner> make_row_runner(const Cell& cell, const CellPlan& plan);
bool suits_row_runner(const Cell& cell, std::int64_t tile_rows);

}  // namespace recurra::cpu
