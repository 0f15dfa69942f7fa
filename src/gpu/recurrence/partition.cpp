#include "gpu/recurrence/partition.hpp"

#include <algorithm>
#include <tuple>

#include "gpu/codegen/operands.hpp"
#include "graph/views.hpp"

namespace recurra::gpu {
namespace {

constexpr int kDeepestWavefront = 8;

// Whether one compiled kernel serves both cells.
bool are_alike(const Cell& a, const Cell& b) {
  const auto settings = [](const Cell& cell) {
    return std::tuple(cell.kind, cell.hidden_size, cell.output_size(), cell.gate_activation, cell.candidate_activation,
                      cell.state_activation, cell.coupling, cell.gate_clip, cell.cell_clip, cell.has_peepholes(),
                      cell.has_norm(), static_cast<bool>(cell.projection), cell.projection_clip);
  };
  return settings(a) == settings(b);
}

// Two directions in one launch need the whole sequence in one binding.
bool sequences_fit(const Node& node, const Capabilities& device) {
  const Value& x = node.inputs[Recurrence::kX];
  const auto layer_fits = [&](const std::vector<Cell>& cells) {
    return 4 * x.shape()[0] * x.shape()[1] * std::ssize(cells) * cells[0].output_size() <= binding_limit(device);
  };
  return fits_binding(x, device) && fits_binding(node.outputs[Recurrence::kY], device) &&
         std::ranges::all_of(std::get<Recurrence>(node.primitive).layers, layer_fits);
}

Partition group_cells(const Node& node, const Target& target, int wavefront, bool directions_apart) {
  const Dims& shape = node.inputs[Recurrence::kX].shape();
  Partition partition = {wavefront, directions_apart};
  auto& groups = partition.groups;
  int number = 0;
  std::int64_t weights = 0;
  bool below_is_single = false;
  for (const std::vector<Cell>& layer : std::get<Recurrence>(node.primitive).layers) {
    for (const Cell& cell : layer) {
      const bool is_second = &cell != layer.data();
      const bool alike = !groups.empty() && are_alike(groups.back().first(), cell);
      if (is_second && alike && !directions_apart) {
        groups.back().directions = 2;
      } else if (layer.size() == 1 && below_is_single && alike && groups.back().layers < wavefront &&
                 groups.back().first().reverse == cell.reverse) {
        ++groups.back().layers;
      } else {
        groups.push_back(
            {.first_cell = number, .steps = shape[0], .batch = shape[1], .precision = target.options.precision});
      }
      groups.back().cells.push_back(&cell);
      weights += weight_count(cell);
      ++number;
    }
    below_is_single = layer.size() == 1;
  }
  for (CellGroup& group : groups) group.stack_weights = weights;
  return partition;
}

}  // namespace

std::vector<Partition> partitions_of(const Node& node, const Target& target) {
  const int layers = static_cast<int>(std::get<Recurrence>(node.primitive).layers.size());
  const bool must_part = !sequences_fit(node, target.device);
  std::vector<Partition> partitions;
  const auto add = [&](int wavefront, bool directions_apart) {
    Partition partition = group_cells(node, target, wavefront, directions_apart);
    const auto same_groups = [&](const Partition& other) {
      return std::ranges::equal(other.groups, partition.groups, {}, &CellGroup::first_cell, &CellGroup::first_cell);
    };
    if (std::ranges::none_of(partitions, same_groups)) partitions.push_back(std::move(partition));
  };
  // Even in a single step a wavefront pays: upper layers load their weights while they wait.
  const int deepest = node.inputs[Recurrence::kX].shape()[0] > 0 ? std::min(layers, kDeepestWavefront) : 1;
  for (int wavefront = 1; wavefront <= deepest; ++wavefront) add(wavefront, must_part);
  add(1, true);
  return partitions;
}

std::vector<Segment> segments_of(const Node& node, const Partition& partition, Workspace& workspace) {
  const auto& stack = std::get<Recurrence>(node.primitive);
  std::vector<std::pair<std::size_t, int>> places;  // Each cell's layer and direction.
  for (std::size_t layer = 0; layer < stack.layers.size(); ++layer) {
    for (int direction = 0; direction < std::ssize(stack.layers[layer]); ++direction)
      places.emplace_back(layer, direction);
  }

  std::vector<Segment> segments;
  Value x = node.inputs[Recurrence::kX];
  Value y;
  bool is_odd = false;
  for (const CellGroup& group : partition.groups) {
    const auto [layer, direction] = places[group.first_cell];
    const std::size_t top = layer + group.layers - 1;
    if (direction == 0) {
      if (layer > 0) x = {y.tensor, y.type, View::dense({group.steps, group.batch, group.first().input_size})};
      const Dims shape = {group.steps, group.batch, std::ssize(stack.layers[top]), group.first().output_size()};
      y = top + 1 == stack.layers.size()
              ? node.outputs[Recurrence::kY]
              : workspace.scratch(is_odd ? "odd layer" : "even layer", DataType::Float32, shape);
      is_odd = !is_odd;
    }
    Segment segment = {&group, x, node.inputs[Recurrence::kLengths], y ? slice(y, 2, direction, group.directions) : y};
    segment.clears_idle_rows = !stack.idle_rows_keep_state;
    for (int cell = group.first_cell; cell < group.first_cell + std::ssize(group.cells); ++cell) {
      segment.initial.push_back({node.inputs[Recurrence::initial_h(cell)], node.inputs[Recurrence::initial_c(cell)]});
      segment.final.push_back({node.outputs[Recurrence::final_h(cell)], node.outputs[Recurrence::final_c(cell)]});
    }
    segments.push_back(std::move(segment));
  }
  return segments;
}

}  // namespace recurra::gpu
