#include "gpu/recurrence/step_launches.hpp"

#include "gpu/recurrence/cell_weights.hpp"
#include "gpu/recurrence/projection.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra::gpu {
namespace {

// Whole staged vectors, so that none holds both x and h.
std::int64_t input_depth(const Cell& cell, bool projected) { return projected ? 0 : round_up(cell.input_size, 8); }

Digest key_of(const CellGroup& group, std::string_view purpose) {
  const Digest digest = group.digest();
  return digest_of(text("{} {} {}", purpose, digest.low, digest.high));
}

WeightColumns gate_weights(const CellGroup& group, bool projected) {
  return {key_of(group, "gates"),
          [cells = group.cells, projected](std::int64_t direction, std::int64_t column, float* values) {
            const Cell& cell = *cells[direction];
            for (int gate = 0; gate < std::ssize(cell.gates); ++gate) {
              if (!projected && input_slot(cell, gate) == column % 4) {
                read_row(cell.gates[gate].input, column / 4, values);
              }
              if (gate == column % 4) {
                read_row(cell.gates[gate].recurrent, column / 4, values + input_depth(cell, projected));
              }
            }
          }};
}

Value pack_parameters(const CellGroup& group, Schedule& schedule) {
  const std::int64_t width = group.first().has_norm() ? 12 : 8;
  const auto pack = [cells = group.cells, width](std::byte* memory) {
    auto* parameters = reinterpret_cast<float*>(memory);
    for (const Cell* cell : cells) {
      for (std::int64_t unit = 0; unit < cell->hidden_size; ++unit, parameters += width) {
        write_unit_parameters(*cell, unit, parameters);
        for (std::int64_t k = 8; k < width; ++k) parameters[k] = cell->gates[k - 8].norm_scale.at(unit);
      }
    }
  };
  return schedule.weights(key_of(group, "parameters"), DataType::Float32,
                          {group.directions, group.first().hidden_size, width}, pack);
}

// The states with the h or c of `from` in place of their own, or with none.
std::vector<CellState> with_part(std::vector<CellState> states, Value CellState::*part,
                                 const std::vector<CellState>& from = {}) {
  for (std::size_t k = 0; k < states.size(); ++k) states[k].*part = from.empty() ? Value() : from[k].*part;
  return states;
}

}  // namespace

Product gate_product(const CellGroup& group, std::int64_t rows, bool projected) {
  const Cell& cell = group.first();
  return {.batch = group.directions,
          .rows = rows,
          .depth = input_depth(cell, projected) + cell.output_size(),
          .columns = 4 * cell.hidden_size,
          .operands = group.operands(),
          .ends_in_gates = true,
          .may_pack_values = group.phases() == 1 && !cell.projection && !cell.has_norm()};
}

StepLaunches::StepLaunches(const Segment& segment, const StepwisePlan& plan, Workspace& workspace)
    : segment_(segment),
      group_(*segment.group),
      cell_(group_.first()),
      plan_(plan),
      workspace_(workspace),
      product_(gate_product(group_, segment.batch(), plan.projected)),
      parameters_(pack_parameters(group_, workspace.schedule)) {
  add_weights(gate_weights_, product_, plan.tiling, gate_weights(group_, plan.projected), workspace.schedule);
  if (cell_.projection) prepare_projection();
}

void StepLaunches::prepare_projection() {
  projection_ = {group_.directions, segment_.batch(), cell_.hidden_size, cell_.output_size(), group_.operands()};
  projection_tiling_ = product_tilings(projection_, workspace_.target).front();
  const WeightColumns columns = {key_of(group_, "projection"),
                                 [cells = group_.cells](auto direction, auto column, float* values) {
                                   read_row(cells[direction]->projection, column, values);
                                 }};
  add_weights(projection_weights_, projection_, projection_tiling_, columns, workspace_.schedule);
  const std::int64_t width = round_up(cell_.output_size(), 4);
  const auto pack = [cells = group_.cells, width](std::byte* memory) {
    auto* biases = reinterpret_cast<float*>(memory);
    for (const Cell* cell : cells) {
      for (std::int64_t k = 0; k < cell->output_size(); ++k) biases[k] = cell->projection_bias.at(k);
      biases += width;
    }
  };
  projection_bias_ = workspace_.schedule.weights(key_of(group_, "projection bias"), DataType::Float32,
                                                 {group_.directions, width}, pack);
}

void StepLaunches::run_chunk(std::int64_t first_step, std::int64_t steps, StateCarrier& states) {
  first_step_ = first_step;
  chunk_steps_ = steps;
  chunk_step_ = 0;
  inputs_ =
      plan_.projected ? project_inputs(segment_, first_step, steps, workspace_) : segment_.inputs(first_step, steps);
  if (plan_.tiling.packs_values) pack_operands(states.before());
  for (; chunk_step_ < steps; ++chunk_step_) {
    run_step(states.before(), states.after());
    states.advance();
  }
}

// A batch for each [step][direction], with x and the first step's h. Each step then puts its h into the next one's.
void StepLaunches::pack_operands(const States& opening) {
  Product all = product_;
  all.batch *= chunk_steps_;
  packed_ = workspace_.scratch("packed operands", DataType::Int32, {packed_words(all, plan_.tiling)});
  Launch launch;
  launch.constants.emplace_back("INPUT", cell_.input_size);
  launch.detail = "operands ";
  add_position(launch);
  add_operands(launch, opening, input_depth(cell_, plan_.projected));
  pack_values(std::move(launch), all, plan_.tiling, packed_, workspace_.schedule, workspace_.target.device);
}

void StepLaunches::run_step(const States& before, const States& after) {
  if (cell_.kind == CellKind::GruResetFirst) {
    const States between = between_beats();
    run_gates(before, before, between, false, 0);
    run_gates(between, with_part(before, &CellState::c, between), after, true, 1);
  } else if (cell_.projection) {
    const States unprojected = with_part(between_beats(), &CellState::c, after);
    run_gates(before, with_part(before, &CellState::h), unprojected, false, 0);
    run_projection(unprojected, with_part(before, &CellState::c), with_part(after, &CellState::c));
  } else {
    run_gates(before, before, after, true, 0);
  }
}

void StepLaunches::run_gates(const States& passed, States before, const States& after, bool writes_y, int phase) {
  // Only a GRU, or a row past its length, needs its own earlier h.
  if (!segment_.lengths && group_.gates() != 3) before = with_part(std::move(before), &CellState::h);
  Launch gates = state_launch(before, after, writes_y, plan_.projected);
  gates.buffers.push_back({"parameters", parameters_});
  if (cell_.has_norm()) return run_normalization(std::move(gates), passed);
  gates.constants.emplace_back("PHASE", phase);
  if (plan_.projected) {
    gates.loaders.push_back({"projected", inputs_, {3, 1}});
    gates.arguments.emplace_back("batch_rows", segment_.batch());
  }
  add_gate_operands(gates, passed);
  gates.files.emplace_back("gpu/recurrence/kernels/step_gates.h");
  run_product(std::move(gates), gate_weights_, product_, plan_.tiling);
}

void StepLaunches::run_normalization(Launch gates, const States& passed) {
  const Value raw =
      workspace_.scratch("raw sums", DataType::Float32, {group_.directions, segment_.batch(), product_.columns});
  Launch sums;
  sums.constants.emplace_back("INPUT", cell_.input_size);
  sums.storers.push_back({.name = "raw", .value = raw, .indices = {1, 1, 1}, .in_fours = true});
  add_position(sums);
  add_gate_operands(sums, passed);
  sums.files.emplace_back("gpu/recurrence/kernels/step_sums.h");
  run_product(std::move(sums), gate_weights_, product_, plan_.tiling);

  gates.loaders.push_back({"raw", raw, {1, 1, 1}});
  gates.files.emplace_back("gpu/recurrence/kernels/normalized_gates.kernel");
  gates.shared = {{"partial", "float4", gates.threads}};
  gates.groups = {segment_.batch(), group_.directions, 1};
  gates.detail = "normalised gates";
  gates.estimate_us = plan_.tiling.estimate_us;
  workspace_.schedule.launch(std::move(gates));
}

void StepLaunches::run_projection(const States& unprojected, const States& before, const States& after) {
  Launch launch = state_launch(before, after, true, false);
  launch.buffers.push_back({"parameters", projection_bias_});
  launch.float_constants.emplace_back("PROJECTION_CLIP", cell_.projection_clip);
  launch.detail = "output projection, ";
  add_operands(launch, unprojected, 0);
  launch.files.emplace_back("gpu/recurrence/kernels/step_projection.h");
  run_product(std::move(launch), projection_weights_, projection_, projection_tiling_);
}

void StepLaunches::run_product(Launch launch, const Launch& weights, const Product& product, const Tiling& tiling) {
  launch.loaders.insert(launch.loaders.end(), weights.loaders.begin(), weights.loaders.end());
  launch.buffers.insert(launch.buffers.end(), weights.buffers.begin(), weights.buffers.end());
  add_product_kernel(launch, product, tiling, workspace_.target.device);
  workspace_.schedule.launch(std::move(launch));
}

StepLaunches::States StepLaunches::between_beats() {
  const Value all =
      workspace_.scratch("between", DataType::Float32, {group_.directions, 2, segment_.batch(), cell_.hidden_size});
  States states;
  for (int direction = 0; direction < group_.directions; ++direction) {
    const Value own = select(all, 0, direction);
    states.push_back({select(own, 0, 0), select(own, 0, 1)});
  }
  return states;
}

Launch StepLaunches::state_launch(const States& before, const States& after, bool writes_y,
                                  bool takes_projected) const {
  const std::int64_t step = first_step_ + chunk_step_;
  Launch launch = cell_launch(segment_, takes_projected, step == group_.steps - 1);
  add_position(launch);
  add_states(launch, before, after);
  MatrixList y = {"y", {}, true};
  for (int direction = 0; writes_y && segment_.y && direction < group_.directions; ++direction) {
    y.values.push_back(select(select(segment_.y, 0, group_.first_time(direction, step, 1)), 1, direction));
  }
  launch.matrix_lists.push_back(std::move(y));
  return launch;
}

void StepLaunches::add_position(Launch& launch) const {
  launch.constants.insert(launch.constants.end(),
                          {{"DIRECTIONS", group_.directions}, {"REVERSED_CELLS", group_.reversed_directions()}});
  launch.arguments.insert(launch.arguments.end(),
                          {{"first_step", first_step_}, {"chunk_steps", chunk_steps_}, {"chunk_step", chunk_step_}});
  launch.files.emplace_back("gpu/recurrence/kernels/step_position.h");
}

void StepLaunches::add_operands(Launch& launch, const States& passed, std::int64_t depth_of_x) const {
  launch.constants.emplace_back("INPUT_DEPTH", depth_of_x);
  if (depth_of_x > 0) launch.loaders.push_back({"x", inputs_, {1, 1, 1, 1}});
  MatrixList vectors = {"v"};
  for (const CellState& state : passed) vectors.values.push_back(state.h);
  launch.matrix_lists.push_back(std::move(vectors));
  launch.files.emplace_back("gpu/recurrence/kernels/step_operands.h");
}

void StepLaunches::add_gate_operands(Launch& launch, const States& passed) const {
  const std::int64_t depth_of_x = input_depth(cell_, plan_.projected);
  const bool passes_halves = plan_.tiling.packs_values && group_.steps > 1;
  launch.constants.emplace_back("PASSES_HALVES", passes_halves);
  if (!plan_.tiling.packs_values) return add_operands(launch, passed, depth_of_x);
  launch.constants.emplace_back("INPUT_DEPTH", depth_of_x);
  launch.uses_shuffles = passes_halves;
  launch.reports_failures |= passes_halves;
  add_packed_values(launch, product_, plan_.tiling, packed_, chunk_step_ * group_.directions,
                    passes_halves ? Access::Write : Access::Read);
}

}  // namespace recurra::gpu
