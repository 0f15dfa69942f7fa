#include "gpu/recurrence/layout.hpp"
#include "graph/text.hpp"

namespace recurra::gpu {
namespace {

using enum SequenceKernel;

void add_sizes(Launch& launch, const Layout& layout, const CellGroup& group, const Capabilities& device) {
  launch.constants.insert(launch.constants.end(), {{"LAYERS", group.layers},
                                                   {"DIRECTIONS", group.directions},
                                                   {"GROUPS", layout.groups},
                                                   {"UNITS", layout.units},
                                                   {"PADDED_UNITS", layout.groups * layout.units},
                                                   {"PASSED_UNITS", passed_units(layout, group, device)},
                                                   {"PASSED_VECTORS", passed_vectors(layout, group, device)},
                                                   {"ROWS", layout.rows},
                                                   {"GATE_ROWS", layout.gate_rows},
                                                   {"AHEAD", layout.ahead},
                                                   {"INPUT_RUN", layout.input_run},
                                                   {"HIDDEN_RUN", layout.hidden_run},
                                                   {"INPUT_STAGE", layout.input_stage},
                                                   {"HIDDEN_STAGE", layout.hidden_stage},
                                                   {"INPUT_KEPT", layout.input_kept},
                                                   {"HIDDEN_KEPT", layout.hidden_kept},
                                                   {"STREAMED", layout.streamed},
                                                   {"ALTERNATES", layout.alternates}});
}

void add_shared_arrays(Launch& launch, const Layout& layout, const SharedVectors& shared) {
  const SharedArray partial = layout.kernel == Lanes ? SharedArray{"partial", "float4", shared.partial}
                                                     : SharedArray{"partial", "float", 4 * shared.partial};
  launch.shared = {{"hidden", "uint4", shared.hidden},
                   {"inputs", "uint4", shared.inputs},
                   partial,
                   {"states", "float2", 2 * shared.states},
                   {"staged", "uint4", shared.staged}};
  std::erase_if(launch.shared, [](const SharedArray& array) { return array.count == 0; });
}

void add_matrix_products(Launch& launch, const Layout& layout) {
  launch.uses_matrices = launch.reports_failures = true;
  launch.constants.insert(launch.constants.end(), {{"PLANES", layout.planes},
                                                   {"SPLIT", layout.slices},
                                                   {"BLOCKS", layout.blocks},
                                                   {"WEIGHT_TILES", layout.weight_tiles}});
  launch.files.insert(launch.files.end(), {"gpu/matmul/kernels/halves.h", "gpu/recurrence/kernels/cell_matrices.h"});
}

void add_lane_products(Launch& launch, const Layout& layout) {
  launch.constants.insert(
      launch.constants.end(),
      {{"SLICES", layout.slices}, {"LANES", layout.lanes}, {"WEIGHT_THREADS", layout.units * layout.slices}});
  launch.files.emplace_back("gpu/recurrence/kernels/lane_product.h");
}

void add_resident_kernel(Launch& launch, const Layout& layout, const Segment& segment) {
  const CellGroup& group = *segment.group;
  // With lengths the turn may be skipped, and PoCL miscompiles barriers that are under a condition but in no loop.
  const bool is_one_turn = group.steps * group.phases() * layout.turns == 1 && !segment.lengths;
  launch.constants.insert(launch.constants.end(), {{"TURNS", layout.turns},
                                                   {"EXCHANGES", layout.exchanges},
                                                   {"PREFETCH_STEPS", layout.prefetch_steps},
                                                   {"LINE_SECTORS", line_sectors(layout, group)},
                                                   {"PUBLISHES", layout.waits},
                                                   {"IS_ONE_TURN", is_one_turn}});
  launch.files.emplace_back(layout.uses_matrices() ? "gpu/recurrence/kernels/resident_matrices.h"
                                                   : "gpu/recurrence/kernels/resident_lanes.h");
  launch.files.emplace_back("gpu/recurrence/kernels/resident.kernel");
}

void add_single_step_kernel(Launch& launch, const Layout& layout) {
  const auto count_out = [&](std::string name, int whole, int each) {
    NameList list = {std::move(name)};
    for (int k = 0; k * each < whole; ++k) list.members.push_back(text("{}u", k));
    launch.name_lists.push_back(std::move(list));
  };
  count_out("EACH_HIDDEN_STAGE", layout.hidden_run, layout.hidden_stage);
  count_out("EACH_INPUT_STAGE", layout.input_run, layout.input_stage);
  count_out("EACH_GATE_TURN", layout.rows, layout.gate_rows);
  launch.files.emplace_back("gpu/recurrence/kernels/single_step.kernel");
}

}  // namespace

void add_layout_kernel(Launch& launch, const Layout& layout, const Segment& segment, const Capabilities& device) {
  launch.threads = layout.threads;
  launch.uses_shuffles = device.subgroup_size > 0;
  launch.arguments.emplace_back("opaque_zero", 0);
  add_sizes(launch, layout, *segment.group, device);
  add_shared_arrays(launch, layout, shared_vectors(layout, *segment.group, device));
  layout.uses_matrices() ? add_matrix_products(launch, layout) : add_lane_products(launch, layout);
  if (layout.kernel == Workgroup) {
    launch.files.emplace_back("gpu/recurrence/kernels/workgroup.kernel");
    return;
  }
  launch.files.emplace_back("gpu/recurrence/kernels/thread_parts.h");
  layout.kernel == SingleStep ? add_single_step_kernel(launch, layout) : add_resident_kernel(launch, layout, segment);
}

}  // namespace recurra::gpu
