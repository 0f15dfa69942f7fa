#include "gpu/recurrence/segment.hpp"

#include <algorithm>
#include <set>

#include "gpu/codegen/operands.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra::gpu {
namespace {

Value slice_if_present(const Value& value, int axis, std::int64_t first, std::int64_t count) {
  return value ? slice(value, axis, first, count) : value;
}

// One node for each cell, so that no copy needs more than four bindings.
void copy_states(const std::vector<CellState>& from, const std::vector<CellState>& to, Schedule& schedule) {
  for (std::size_t cell = 0; cell < from.size(); ++cell) {
    Node node = {Copy{}};
    for (const auto part : {&CellState::h, &CellState::c}) {
      if (!(from[cell].*part) || !(to[cell].*part)) continue;
      node.inputs.push_back(from[cell].*part);
      node.outputs.push_back(to[cell].*part);
    }
    if (!node.inputs.empty()) schedule.run(node);
  }
}

void add_activation(Launch& launch, std::string_view role, const Activation& activation) {
  launch.constants.emplace_back(text("{}_ACTIVATION", role), static_cast<int>(activation.kind));
  launch.float_constants.emplace_back(text("{}_ALPHA", role), activation.alpha);
  launch.float_constants.emplace_back(text("{}_BETA", role), activation.beta);
}

}  // namespace

std::uint32_t CellGroup::reversed_directions() const {
  std::uint32_t reversed = 0;
  for (int k = 0; k < directions; ++k) reversed |= (cells[k]->reverse ? 1U : 0U) << k;
  return reversed;
}

Digest CellGroup::digest() const {
  std::vector<Digest> digests(cells.size());
  std::ranges::transform(cells, digests.begin(), &Cell::digest);
  return digest_of(std::as_bytes(std::span(digests)));
}

Segment Segment::rows(std::int64_t first, std::int64_t count) const {
  Segment part = *this;
  part.x = slice(x, 1, first, count);
  part.y = slice_if_present(y, 1, first, count);
  part.lengths = slice_if_present(lengths, 0, first, count);
  for (auto* states : {&part.initial, &part.final}) {
    for (CellState& state : *states) {
      state = {slice_if_present(state.h, 0, first, count), slice_if_present(state.c, 0, first, count)};
    }
  }
  part.row_origin += first;
  return part;
}

Value Segment::inputs(std::int64_t step, std::int64_t count) const {
  const std::int64_t time = group->first_time(0, step, count);
  Value all = unsqueeze(slice(x, 0, time, count), 0);
  all.view.shape[0] = group->directions;
  all.view.strides[0] = (group->first_time(group->directions - 1, step, count) - time) * x.view.strides[0];
  return all;
}

Value Workspace::scratch(std::string_view purpose, DataType type, const Dims& shape) {
  Value& tensor = tensors_[purpose];
  if (!tensor || tensor.count() < element_count(shape)) tensor = schedule.scratch(type, shape);
  return {tensor.tensor, type, View::dense(shape)};
}

std::int64_t Workspace::scratch_limit() const {
  constexpr std::int64_t kMostBytes = std::int64_t{256} << 20;
  return std::min({kMostBytes, binding_limit(target.device) / 2, target.device.memory_bytes / 64});
}

StateCarrier::StateCarrier(const Segment& segment, bool direct, Workspace& workspace)
    : segment_(segment), direct_(direct), workspace_(workspace), before_(segment.initial), after_(segment.final) {
  if (direct) return;
  const Cell& cell = segment.group->first();
  const std::int64_t width = round_up(std::max(cell.hidden_size, cell.output_size()), 4);
  const auto cells = std::ssize(segment.initial);
  for (auto [purpose, states] : {std::pair{"state", &before_}, std::pair{"next state", &after_}}) {
    const Value all = workspace.scratch(purpose, DataType::Float32, {cells, 2, segment.batch(), width});
    if (states == &before_) workspace.schedule.fill(all, 0);
    for (std::int64_t k = 0; k < cells; ++k) {
      const Value own = select(all, 0, k);
      (*states)[k].h = slice(select(own, 0, 0), 1, 0, cell.output_size());
      if (cell.kind == CellKind::Lstm) (*states)[k].c = slice(select(own, 0, 1), 1, 0, cell.hidden_size);
    }
  }
  copy_states(segment.initial, before_, workspace.schedule);
}

void StateCarrier::finish() {
  if (!direct_) copy_states(before_, segment_.final, workspace_.schedule);
}

bool can_bind_states(const Segment& segment, int others, const Capabilities& device) {
  std::set<TensorId> tensors = {kNoTensor, segment.x.tensor, segment.y.tensor, segment.lengths.tensor};
  for (const auto* states : {&segment.initial, &segment.final}) {
    for (const CellState& state : *states) tensors.insert({state.h.tensor, state.c.tensor});
  }
  return std::ssize(tensors) - 1 + others <= device.max_buffers;
}

Piece largest_piece(const Segment& segment, Piece piece, std::int64_t scratch_floats_per_row_step,
                    const Workspace& workspace) {
  const Cell& cell = segment.group->first();
  const std::int64_t floats = workspace.scratch_limit() / 4;
  const std::int64_t state_floats = 4 * std::ssize(segment.initial) * std::max(cell.hidden_size, cell.output_size());
  piece.rows = std::clamp<std::int64_t>(floats / std::max(scratch_floats_per_row_step, state_floats), 1,
                                        std::min(piece.rows, segment.batch()));
  if (scratch_floats_per_row_step > 0) {
    piece.steps = std::min(piece.steps, floats / (scratch_floats_per_row_step * piece.rows));
  }
  piece.steps = std::clamp<std::int64_t>(piece.steps, 1, std::max<std::int64_t>(segment.group->steps, 1));
  if (segment.group->steps == 0) return piece;

  // Half a binding leaves room for the alignment of any later piece.
  for (const Value& value : {segment.x, segment.y}) {
    if (fits_binding(value, workspace.target.device)) continue;
    const auto reach = [&](int axis, std::int64_t count) { return std::abs(value.view.strides[axis]) * (count - 1); };
    while (4 * (reach(0, piece.steps) + reach(1, piece.rows)) > binding_limit(workspace.target.device) / 2) {
      std::int64_t& longer = reach(0, piece.steps) > reach(1, piece.rows) ? piece.steps : piece.rows;
      longer = ceil_div(longer, 2);
    }
  }
  return piece;
}

Launch cell_launch(const Segment& segment, bool projected, bool is_last) {
  const Cell& cell = segment.group->first();
  Launch launch;
  launch.files = {"gpu/recurrence/kernels/cell_words.h", "graph/cells/activations.h", "graph/cells/gates.h",
                  "gpu/recurrence/kernels/cell_step.h"};
  launch.constants = {{"CELL_KIND", static_cast<int>(cell.kind)},         {"HIDDEN", cell.hidden_size},
                      {"INPUT", projected ? 0 : cell.input_size},         {"PROJECTED", projected},
                      {"COUPLING", static_cast<int>(cell.coupling)},      {"HAS_PEEPHOLES", cell.has_peepholes()},
                      {"HAS_LENGTHS", static_cast<bool>(segment.lengths)}};
  launch.float_constants = {{"GATE_CLIP", cell.gate_clip}, {"CELL_CLIP", cell.cell_clip}};
  add_activation(launch, "GATE", cell.gate_activation);
  add_activation(launch, "CANDIDATE", cell.candidate_activation);
  add_activation(launch, "STATE", cell.state_activation);
  launch.arguments = {{"total_steps", segment.group->steps},
                      {"row_origin", segment.row_origin},
                      {"clears_idle_rows", is_last && segment.clears_idle_rows}};
  if (segment.lengths) {
    launch.loaders.push_back({"lengths", segment.lengths, {1}});
    launch.reports_failures = true;
  }
  return launch;
}

void add_states(Launch& launch, const std::vector<CellState>& before, const std::vector<CellState>& after) {
  const auto add = [&](std::string name, const std::vector<CellState>& states, Value CellState::*part, bool written) {
    MatrixList list = {std::move(name), {}, written};
    for (const CellState& state : states) list.values.push_back(state.*part);
    launch.matrix_lists.push_back(std::move(list));
  };
  add("first_h", before, &CellState::h, false);
  add("first_c", before, &CellState::c, false);
  add("last_h", after, &CellState::h, true);
  add("last_c", after, &CellState::c, true);
}

}  // namespace recurra::gpu
