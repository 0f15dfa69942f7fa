#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "gpu/matmul/product.hpp"
#include "gpu/schedule/candidate.hpp"
#include "graph/builder.hpp"

namespace recurra::gpu {

/// In the cell's gates, for the input and for h.
inline std::int64_t weight_count(const Cell& cell) {
  return std::ssize(cell.gates) * cell.hidden_size * (cell.input_size + cell.output_size());
}

/// Cells of one Recurrence node that run in the same launches: one layer's directions, or several layers as a
/// wavefront. They have the same kind, hidden size and settings.
struct CellGroup {
  std::vector<const Cell*> cells;
  int layers = 1;
  int directions = 1;
  int first_cell = 0;  ///< As Recurrence numbers them.
  std::int64_t steps = 0;
  std::int64_t batch = 0;
  Precision precision = Precision::Fp32;
  std::int64_t stack_weights = 0;  ///< How many the whole node has.

  const Cell& first() const { return *cells.front(); }
  int gates() const { return static_cast<int>(first().gates.size()); }
  int phases() const { return first().kind == CellKind::GruResetFirst ? 2 : 1; }
  Operands operands() const { return precision == Precision::Fp16 ? Operands::Half : Operands::TwoHalves; }
  /// A bit for each direction that runs backwards.
  std::uint32_t reversed_directions() const;
  /// The earliest time that a direction meets in `count` steps from `step`.
  std::int64_t first_time(int direction, std::int64_t step, std::int64_t count) const {
    return cells[direction]->reverse ? steps - step - count : step;
  }
  /// Covers the cells' weights.
  Digest digest() const;
};

/// A group with its operands, shaped as Recurrence lists them.
struct Segment {
  const CellGroup* group = nullptr;
  Value x;
  Value lengths;
  Value y;
  std::vector<CellState> initial;
  std::vector<CellState> final;
  std::int64_t row_origin = 0;  ///< The number that errors give to the first row.
  bool clears_idle_rows = true;

  std::int64_t batch() const { return x.shape()[1]; }
  /// The same segment for `count` rows from `first`.
  Segment rows(std::int64_t first, std::int64_t count) const;
  /// What x has for `count` steps from `step`: [direction, time, row, input], times rising.
  Value inputs(std::int64_t step, std::int64_t count) const;
};

/// Hands out a node's scratch memory by purpose, so that each layer reuses what the one before has finished with.
class Workspace {
 public:
  Workspace(Schedule& schedule, const Target& target) : schedule(schedule), target(target) {}

  /// Dense, from the start of its tensor.
  Value scratch(std::string_view purpose, DataType type, const Dims& shape);
  /// The most that one scratch tensor may take, whatever the sequence's length.
  std::int64_t scratch_limit() const;

  Schedule& schedule;
  const Target& target;

 private:
  std::map<std::string_view, Value> tensors_;
};

/// Carries a segment's state from launch to launch. Launches read one copy and write the other.
class StateCarrier {
 public:
  /// With `direct`, there is just one launch, and it takes the segment's own initial and final states.
  StateCarrier(const Segment& segment, bool direct, Workspace& workspace);

  const std::vector<CellState>& before() const { return before_; }
  const std::vector<CellState>& after() const { return after_; }
  void advance() { std::swap(before_, after_); }
  /// Delivers the final states, once the last launch has been followed by advance().
  void finish();

 private:
  const Segment& segment_;
  bool direct_;
  Workspace& workspace_;
  std::vector<CellState> before_;
  std::vector<CellState> after_;
};

/// Whether a launch that takes the segment's own states, and `others` more buffers, is within the device's limit.
bool can_bind_states(const Segment& segment, int others, const Capabilities& device);

/// The most rows and steps of which x and y fit a binding, and the scratch fits its limit, up to those given.
struct Piece {
  std::int64_t rows = 0;
  std::int64_t steps = 0;
};
Piece largest_piece(const Segment& segment, Piece piece, std::int64_t scratch_floats_per_row_step,
                    const Workspace& workspace);

/// A launch with the files, constants and operands of kernels/cell_step.h.
Launch cell_launch(const Segment& segment, bool projected, bool is_last);
void add_states(Launch& launch, const std::vector<CellState>& before, const std::vector<CellState>& after);

}  // namespace recurra::gpu
