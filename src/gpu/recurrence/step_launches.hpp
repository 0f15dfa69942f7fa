#pragma once

#include <vector>

#include "gpu/recurrence/stepwise.hpp"

namespace recurra::gpu {

/// The product that gives the sums of a beat. Its batch is the group's directions.
Product gate_product(const CellGroup& group, std::int64_t rows, bool projected);

/// Schedules the steps of one segment, chunk by chunk. Both directions share each launch.
class StepLaunches {
 public:
  StepLaunches(const Segment& segment, const StepwisePlan& plan, Workspace& workspace);

  void run_chunk(std::int64_t first_step, std::int64_t steps, StateCarrier& states);

 private:
  using States = std::vector<CellState>;

  void prepare_projection();
  void pack_operands(const States& opening);
  void run_step(const States& before, const States& after);
  /// `passed` has the vector that the beat multiplies in place of each h.
  void run_gates(const States& passed, States before, const States& after, bool writes_y, int phase);
  void run_normalization(Launch gates, const States& passed);
  void run_projection(const States& unprojected, const States& before, const States& after);
  void run_product(Launch launch, const Launch& weights, const Product& product, const Tiling& tiling);

  States between_beats();
  Launch state_launch(const States& before, const States& after, bool writes_y, bool takes_projected) const;
  void add_position(Launch& launch) const;
  void add_operands(Launch& launch, const States& passed, std::int64_t depth_of_x) const;
  void add_gate_operands(Launch& launch, const States& passed) const;

  const Segment& segment_;
  const CellGroup& group_;
  const Cell& cell_;
  const StepwisePlan& plan_;
  Workspace& workspace_;

  Product product_;
  Launch gate_weights_;  // Holds only `b`.
  Value parameters_;
  Product projection_;
  Tiling projection_tiling_;
  Launch projection_weights_;
  Value projection_bias_;

  std::int64_t first_step_ = 0;
  std::int64_t chunk_steps_ = 0;
  std::int64_t chunk_step_ = 0;
  Value inputs_;  // The chunk's x, or its projection: [direction, time, row, width].
  Value packed_;
};

}  // namespace recurra::gpu
