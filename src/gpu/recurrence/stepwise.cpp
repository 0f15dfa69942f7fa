#include "gpu/recurrence/stepwise.hpp"

#include <algorithm>

#include "gpu/recurrence/cell_weights.hpp"
#include "gpu/recurrence/projection.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra::gpu {
namespace {

// Whole staged vectors, so that none holds both x and h.
std::int64_t input_depth(const Cell& cell, bool projected) { return projected ? 0 : round_up(cell.input_size, 8); }

Product gate_product(const CellGroup& group, std::int64_t rows, bool projected) {
  const Cell& cell = group.first();
  return {1,    rows, input_depth(cell, projected) + cell.output_size(), 4 * cell.hidden_size, group.operands(),
          true, true};
}

Digest key_of(const Cell& cell, std::string_view purpose) {
  const Digest digest = cell.digest();
  return digest_of(text("{} {} {}", purpose, digest.low, digest.high));
}

WeightColumns gate_weights(const Cell& cell, bool projected) {
  return {key_of(cell, "gates"), [&cell, projected](std::int64_t, std::int64_t column, float* values) {
            for (int gate = 0; gate < std::ssize(cell.gates); ++gate) {
              if (!projected && input_slot(cell, gate) == column % 4)
                read_row(cell.gates[gate].input, column / 4, values);
              if (gate == column % 4) {
                read_row(cell.gates[gate].recurrent, column / 4, values + input_depth(cell, projected));
              }
            }
          }};
}

/// What one cell's launches have in common, whatever the step.
class CellLaunches {
 public:
  CellLaunches(const Segment& segment, int direction, const StepwisePlan& plan, Workspace& workspace)
      : segment_(segment),
        cell_(*segment.group->cells[direction]),
        direction_(direction),
        plan_(plan),
        workspace_(workspace),
        product_(gate_product(*segment.group, segment.batch(), plan.projected)) {
    Schedule& schedule = workspace.schedule;
    add_weights(gate_weights_, product_, plan.tiling, gate_weights(cell_, plan.projected), schedule);
    parameters_ = pack_parameters();
    if (cell_.projection) prepare_projection();
  }

  /// `projected` is the step's [row, width], if the plan projects.
  void run_step(std::int64_t step, const Value& projected, const CellState& before, const CellState& after) {
    time_ = cell_.reverse ? segment_.group->steps - 1 - step : step;
    is_last_ = step == segment_.group->steps - 1;
    projected_ = projected;
    const Value y = segment_.y ? select(select(segment_.y, 0, time_), 1, direction_) : Value{};
    if (cell_.kind == CellKind::GruResetFirst) {
      const CellState between = {scratch("between", 0), scratch("between", 1)};
      run_gates(before.h, before, between, {}, 0);
      run_gates(between.h, {before.h, between.c}, after, y, 1);
    } else if (cell_.projection) {
      const Value unprojected = scratch("between", 0);
      run_gates(before.h, {Value(), before.c}, {unprojected, after.c}, {}, 0);
      run_projection(unprojected, before.h, after.h, y);
    } else {
      run_gates(before.h, before, after, y, 0);
    }
  }

 private:
  Value scratch(std::string_view purpose, int which) {
    const Dims shape = {segment_.group->directions, 2, segment_.batch(), cell_.hidden_size};
    return select(select(workspace_.scratch(purpose, DataType::Float32, shape), 0, direction_), 0, which);
  }

  Value pack_parameters() const {
    const std::int64_t width = cell_.has_norm() ? 12 : 8;
    const auto pack = [&cell = cell_, width](std::byte* memory) {
      for (std::int64_t unit = 0; unit < cell.hidden_size; ++unit) {
        float* parameters = reinterpret_cast<float*>(memory) + unit * width;
        write_unit_parameters(cell, unit, parameters);
        for (std::int64_t k = 8; k < width; ++k) parameters[k] = cell.gates[k - 8].norm_scale.at(unit);
      }
    };
    return workspace_.schedule.weights(key_of(cell_, "parameters"), DataType::Float32, {cell_.hidden_size, width},
                                       pack);
  }

  void prepare_projection() {
    projection_ = {1, segment_.batch(), cell_.hidden_size, cell_.output_size(), segment_.group->operands()};
    projection_tiling_ = product_tilings(projection_, workspace_.target).front();
    const WeightColumns columns = {cell_.projection.digest(), [&cell = cell_](auto, auto column, float* values) {
                                     read_row(cell.projection, column, values);
                                   }};
    add_weights(projection_weights_, projection_, projection_tiling_, columns, workspace_.schedule);
    const auto pack = [&cell = cell_](std::byte* memory) {
      for (std::int64_t k = 0; k < cell.output_size(); ++k) {
        reinterpret_cast<float*>(memory)[k] = cell.projection_bias.at(k);
      }
    };
    projection_bias_ = workspace_.schedule.weights(key_of(cell_, "projection bias"), DataType::Float32,
                                                   {round_up(cell_.output_size(), 4)}, pack);
  }

  Launch state_launch(const CellState& before, const CellState& after, const Value& y, const Value& parameters,
                      bool projected) const {
    Launch launch = cell_launch(segment_, projected, is_last_);
    launch.arguments.emplace_back("step_time", time_);
    add_states(launch, {before}, {after});
    launch.matrix_lists.push_back({"y", {y}, true});
    launch.buffers.push_back({"parameters", parameters});
    return launch;
  }

  void run_product(Launch launch, std::string_view end, const Value& vector, std::int64_t depth_of_x,
                   const Launch& weights, const Product& product, const Tiling& tiling) const {
    launch.constants.emplace_back("INPUT_DEPTH", depth_of_x);
    if (depth_of_x > 0) launch.loaders.push_back({"x", select(segment_.x, 0, time_), {1, 1}});
    launch.loaders.push_back({"v", vector, {1, 1}});
    launch.loaders.insert(launch.loaders.end(), weights.loaders.begin(), weights.loaders.end());
    launch.buffers.insert(launch.buffers.end(), weights.buffers.begin(), weights.buffers.end());
    launch.files.insert(launch.files.end(), {"gpu/recurrence/kernels/step_operands.h", end});
    add_product_kernel(launch, product, tiling, workspace_.target.device);
    workspace_.schedule.launch(std::move(launch));
  }

  void run_gates(const Value& vector, const CellState& before, const CellState& after, const Value& y, int phase) {
    // Only a GRU, or a row past its length, needs its own earlier h.
    const bool needs_h = segment_.lengths || cell_.gates.size() == 3;
    Launch gates = state_launch({needs_h ? before.h : Value{}, before.c}, after, y, parameters_, plan_.projected);
    const std::int64_t depth_of_x = input_depth(cell_, plan_.projected);
    if (!cell_.has_norm()) {
      gates.constants.emplace_back("PHASE", phase);
      if (plan_.projected) gates.loaders.push_back({"projected", projected_, {1, 1}});
      run_product(std::move(gates), "gpu/recurrence/kernels/step_gates.h", vector, depth_of_x, gate_weights_, product_,
                  plan_.tiling);
      return;
    }
    const Value raw = workspace_.scratch("raw sums", DataType::Float32, {segment_.batch(), product_.columns});
    Launch sums;
    sums.constants.emplace_back("INPUT", cell_.input_size);
    sums.storers.push_back({.name = "raw", .value = raw, .indices = {1, 1}, .in_fours = true});
    run_product(std::move(sums), "gpu/recurrence/kernels/step_sums.h", vector, depth_of_x, gate_weights_, product_,
                plan_.tiling);
    gates.loaders.push_back({"raw", raw, {1, 1}});
    gates.files.emplace_back("gpu/recurrence/kernels/normalized_gates.kernel");
    gates.shared = {{"partial", "float4", gates.threads}};
    gates.groups = {segment_.batch(), 1, 1};
    gates.detail = "normalised gates";
    gates.estimate_us = plan_.tiling.estimate_us;
    workspace_.schedule.launch(std::move(gates));
  }

  void run_projection(const Value& unprojected, const Value& before, const Value& after, const Value& y) const {
    Launch launch = state_launch({before}, {after}, y, projection_bias_, false);
    launch.float_constants.emplace_back("PROJECTION_CLIP", cell_.projection_clip);
    launch.detail = "output projection, ";
    run_product(std::move(launch), "gpu/recurrence/kernels/step_projection.h", unprojected, 0, projection_weights_,
                projection_, projection_tiling_);
  }

  const Segment& segment_;
  const Cell& cell_;
  int direction_;
  const StepwisePlan& plan_;
  Workspace& workspace_;

  Product product_;
  Launch gate_weights_;  // Holds only `b`.
  Value parameters_;
  Product projection_;
  Tiling projection_tiling_;
  Launch projection_weights_;
  Value projection_bias_;

  std::int64_t time_ = 0;
  bool is_last_ = false;
  Value projected_;
};

void run_rows(const Segment& segment, const StepwisePlan& plan, std::int64_t chunk, Workspace& workspace) {
  const CellGroup& group = *segment.group;
  // Beside the segment's own: weights, parameters, the mailbox and one for what passes between phases.
  const bool direct = group.steps == 1 && can_bind_states(segment, 4, workspace.target.device);
  StateCarrier states(segment, direct, workspace);
  std::vector<CellLaunches> cells;
  cells.reserve(group.directions);
  for (int direction = 0; direction < group.directions; ++direction) {
    cells.emplace_back(segment, direction, plan, workspace);
  }
  for (std::int64_t first = 0; first < group.steps; first += chunk) {
    const std::int64_t steps = std::min(chunk, group.steps - first);
    const Value projected = plan.projected ? project_inputs(segment, first, steps, workspace) : Value{};
    for (std::int64_t step = 0; step < steps; ++step) {
      for (int k = 0; k < group.directions; ++k) {
        const std::int64_t place = group.cells[k]->reverse ? steps - 1 - step : step;
        const Value own = projected ? select(select(projected, 0, k), 0, place) : Value{};
        cells[k].run_step(first + step, own, states.before()[k], states.after()[k]);
      }
      states.advance();
    }
  }
  states.finish();
}

}  // namespace

std::vector<StepwisePlan> stepwise_plans(const CellGroup& group, const Target& target) {
  const Cell& cell = group.first();
  const int launches = group.phases() + (cell.projection ? 1 : 0) + (cell.has_norm() ? 1 : 0);
  std::vector<StepwisePlan> plans;
  for (const bool projected : {false, true}) {
    if (projected && (group.steps < 2 || cell.input_size == 0 || cell.has_norm())) continue;
    for (const Tiling& tiling : product_tilings(gate_product(group, group.batch, projected), target)) {
      plans.push_back({projected, tiling, tiling.estimate_us * group.directions * launches});
    }
  }
  return plans;
}

void run_stepwise(const Segment& segment, const StepwisePlan& plan, Workspace& workspace) {
  const CellGroup& group = *segment.group;
  const Piece most = {workspace.target.device.max_groups[0], plan.projected ? group.steps : 1};
  const Piece piece =
      largest_piece(segment, most, plan.projected ? group.directions * projected_width(group) : 0, workspace);
  for (std::int64_t row = 0; row < segment.batch(); row += piece.rows) {
    run_rows(segment.rows(row, std::min(piece.rows, segment.batch() - row)), plan, piece.steps, workspace);
  }
}

}  // namespace recurra::gpu
