#include "gpu/recurrence/projection.hpp"

#include "gpu/recurrence/cell_weights.hpp"
#include "graph/text.hpp"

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
  const Capabilities& device = workspace.target.device;
  // The directions are the product's batch.
  const Loader x = {"", segment.inputs(first_step, steps), {1, 2, 1}};
  const Product product = projection_product(group, steps * segment.batch());
  Value projected =
      workspace.scratch("projected", DataType::Float32, {group.directions, steps, segment.batch(), product.columns});
  const Tiling tiling = product_tilings(product, workspace.target).front();
  Launch launch;
  launch.detail = "input projection, ";
  if (tiling.packs_values) {
    Product packed = product;
    if (x.value.view.strides[0] == 0) packed.batch = 1;
    const Value halves = workspace.scratch("packed input", DataType::Int32, {packed_words(packed, tiling)});
    Launch packing = launch;
    add_plain_values(packing, x);
    pack_values(std::move(packing), packed, tiling, halves, workspace.schedule, device);
    add_packed_values(launch, packed, tiling, halves);
  } else {
    add_plain_values(launch, x);
  }
  add_plain_sums(launch, product, {"", projected, {1, 2, 1}});
  add_weights(launch, product, tiling, input_weights(group), workspace.schedule);
  add_product_kernel(launch, product, tiling, device);
  workspace.schedule.launch(std::move(launch));
  return projected;
}

}  // namespace recurra::gpu
