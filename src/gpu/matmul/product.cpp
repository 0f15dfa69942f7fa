#include "gpu/matmul/product.hpp"

#include <algorithm>

#include "graph/text.hpp"

namespace recurra::gpu {
namespace {

void add_sizes(Launch& launch, const Product& product) {
  for (const auto& [name, size] : {std::pair{"DEPTH", product.depth}, std::pair{"COLUMNS", product.columns}}) {
    if (product.has_weights) {
      launch.constants.emplace_back(name, size);
    } else {
      launch.arguments.emplace_back(name, size);
    }
  }
  launch.arguments.emplace_back("row_count", product.rows);
}

void add_grid(Launch& launch, const Product& product, const Tiling& tiling, const Capabilities& device) {
  const std::int64_t column_tiles = ceil_div(product.columns, tiling.tile_columns);
  const std::int64_t row_tiles = ceil_div(product.rows, tiling.tile_rows);
  const std::int64_t tiles = product.batch * row_tiles * column_tiles;
  const std::int64_t width = std::min(tiles, device.max_groups[0]);
  launch.groups = {width, ceil_div(tiles, width), 1};
  launch.arguments.insert(
      launch.arguments.end(),
      {{"column_tiles", column_tiles}, {"row_tiles", row_tiles}, {"tile_count", tiles}, {"grid_width", width}});
  launch.constants.insert(launch.constants.end(),
                          {{"TILE_ROWS", tiling.tile_rows}, {"TILE_COLUMNS", tiling.tile_columns}});
}

}  // namespace

std::string_view kernel_name(ProductKernel kernel) {
  if (kernel == ProductKernel::Skinny) return "skinny";
  return kernel == ProductKernel::Tiled ? "tiled" : "matrix";
}

std::vector<std::pair<std::string, int>> Tiling::parameters() const {
  return {{"tile_rows", tile_rows},     {"tile_columns", tile_columns}, {"own_rows", own_rows},
          {"own_columns", own_columns}, {"stage_depth", stage_depth},   {"threads", threads}};
}

std::vector<SharedArray> shared_arrays(const Product& product, const Tiling& tiling, const Capabilities& device) {
  const std::int64_t rows = tiling.tile_rows;
  const std::int64_t columns = tiling.tile_columns;
  if (tiling.kernel == ProductKernel::Skinny) return {{"partial", "float4", rows * tiling.threads}};
  if (tiling.kernel == ProductKernel::Tiled) {
    return {{"staged_values", "float4", rows * (tiling.stage_depth / 4 | 1)},
            {"staged_weights", "float4", tiling.stage_depth * columns / 4}};
  }
  const std::int64_t line = product.planes() * tiling.stage_depth / 8 + 1;
  const std::int64_t subgroups = tiling.threads / device.subgroup_size;
  const std::int64_t sums = subgroups * device.matrix->columns * (tiling.own_columns / 4 + 1);
  return {{"staged", "uint4", std::max(columns * line, sums)},
          tiling.packs_values ? SharedArray{"staged_values", "uint4", rows * line}
                              : SharedArray{"staged_values", "uint2", 2 * rows * line}};
}

void add_product_kernel(Launch& launch, const Product& product, const Tiling& tiling, const Capabilities& device) {
  launch.threads = tiling.threads;
  launch.shared = shared_arrays(product, tiling, device);
  launch.estimate_us = tiling.estimate_us;
  launch.detail += text("{} {}x{} tiles", kernel_name(tiling.kernel), tiling.tile_rows, tiling.tile_columns);
  add_sizes(launch, product);
  add_grid(launch, product, tiling, device);
  launch.files.insert(launch.files.begin(), "gpu/matmul/kernels/quads.h");
  launch.files.emplace_back("gpu/matmul/kernels/tiles.h");

  auto& constants = launch.constants;
  if (tiling.kernel == ProductKernel::Matrix) {
    launch.uses_matrices = true;
    launch.arguments.emplace_back("opaque_zero", 0);
    launch.reports_failures |= !tiling.packs_values;
    constants.insert(constants.end(), {{"PLANES", product.planes()},
                                       {"PADDED_COLUMNS", padded_columns(product)},
                                       {"PACKED_VALUES", tiling.packs_values},
                                       {"STAGE_DEPTH", tiling.stage_depth},
                                       {"WEIGHT_TILES", tiling.own_columns / device.matrix->rows},
                                       {"VALUE_TILES", tiling.own_rows / device.matrix->columns}});
    launch.files.insert(launch.files.end(), {"gpu/matmul/kernels/halves.h", "gpu/matmul/kernels/blocks.h",
                                             "gpu/matmul/kernels/matrix_stages.h", "gpu/matmul/kernels/matrix_ends.h",
                                             "gpu/matmul/kernels/matrix.kernel"});
    return;
  }
  constants.emplace_back("HALF_WEIGHTS", product.has_weights && product.operands == Operands::Half);
  launch.files.emplace_back("gpu/matmul/kernels/weight_quads.h");
  if (tiling.kernel == ProductKernel::Skinny) {
    constants.emplace_back("DEPTH_QUADS", tiling.stage_depth / 4);
    launch.files.emplace_back("gpu/matmul/kernels/skinny.kernel");
    return;
  }
  constants.insert(constants.end(), {{"STAGE_DEPTH", tiling.stage_depth},
                                     {"THREAD_ROWS", tiling.own_rows},
                                     {"THREAD_QUADS", tiling.own_columns / 4}});
  launch.files.emplace_back("gpu/matmul/kernels/tiled.kernel");
}

void add_plain_values(Launch& launch, Loader a) {
  a.name = std::string("a");
  launch.loaders.push_back(std::move(a));
  launch.files.emplace_back("gpu/matmul/kernels/plain_values.h");
}

void add_plain_sums(Launch& launch, const Product& product, Storer c) {
  c.name = std::string("c");
  c.in_fours = true;
  launch.storers.push_back(std::move(c));
  launch.constants.emplace_back("WHOLE_QUADS", product.columns % 4 == 0);
  launch.files.emplace_back("gpu/matmul/kernels/plain_sums.h");
}

}  // namespace recurra::gpu
