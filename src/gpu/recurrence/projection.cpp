#include "gpu/recurrence/projection.hpp"

#include "gpu/recurrence/cell_weights.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra::gpu {
namespace {

WeightColumns input_weights(const CellGroup& group) {
  const Digest cells = group.digest();
  return {digest_of(text("input {} {}", cells.low, cells.high)),
          [cells = group.cells](std::int64_t direction, std::int64_t column, float* values) {
            const Cell& cell = *cells[direction];
            const auto gates = std::ssize(cell.gates);
            if (column / gates < cell.hidden_size) read_row(cell.gates[column % gates].input, column / gates, values);
          }};
}

}  // namespace

std::int64_t projected_width(const CellGroup& group) { return round_up(group.gates() * group.first().hidden_size, 4); }

Product projection_product(const CellGroup& group, std::int64_t rows) {
  Product product = {group.directions, rows, group.first().input_size, projected_width(group), group.operands()};
  // The halves then take less room than the sums, whose chunks are bounded.
  product.may_pack_values = product.depth <= product.columns;
  return product;
}

Value project_inputs(const Segment& segment, std::int64_t first_step, std::int64_t steps, Workspace& workspace) {
  const CellGroup& group = *segment.group;
  const auto first_time = [&](int direction) {
    return group.cells[direction]->reverse ? group.steps - first_step - steps : first_step;
  };
  // The directions are the product's batch, each starting at its own time.
  Value x = unsqueeze(slice(segment.x, 0, first_time(0), steps), 0);
  x.view.shape[0] = group.directions;
  x.view.strides[0] = (first_time(group.directions - 1) - first_time(0)) * segment.x.view.strides[0];

  const Product product = projection_product(group, steps * segment.batch());
  Value projected =
      workspace.scratch("projected", DataType::Float32, {group.directions, steps, segment.batch(), product.columns});
  const Tiling tiling = product_tilings(product, workspace.target).front();
  Launch launch = plain_product_ends(product, {"", x, {1, 2, 1}}, {"", projected, {1, 2, 1}});
  launch.detail = "input projection, ";
  if (tiling.packs_values) {
    const Value halves = workspace.scratch("packed input", DataType::Int32, {packed_words(product)});
    pack_values(launch, product, halves, workspace.schedule, workspace.target.device);
  }
  add_weights(launch, product, tiling, input_weights(group), workspace.schedule);
  add_product_kernel(launch, product, tiling, workspace.target.device);
  workspace.schedule.launch(std::move(launch));
  return projected;
}

}  // namespace recurra::gpu
