#include "gpu/kernels/launch_helpers.hpp"
#include "gpu/matmul/product.hpp"

namespace recurra::gpu {
namespace {

std::int64_t padded_rows(const Product& product, const Tiling& tiling) {
  return round_up(product.rows, tiling.tile_rows);
}

}  // namespace

std::int64_t packed_words(const Product& product, const Tiling& tiling) {
  return product.batch * padded_rows(product, tiling) * round_up(product.depth, kBlockDepth) * product.planes() / 2;
}

double packing_us(const Product& product, const Capabilities& device) {
  const std::int64_t bytes = product.batch * product.rows * product.depth * (4 + 2 * product.planes());
  return static_cast<double>(bytes) / (1e3 * device.memory_gb_per_s);
}

void pack_values(Launch launch, const Product& product, const Tiling& tiling, const Value& scratch, Schedule& schedule,
                 const Capabilities& device) {
  launch.files.insert(launch.files.begin(), "gpu/matmul/kernels/quads.h");
  launch.files.insert(launch.files.end(), {"gpu/matmul/kernels/halves.h", "gpu/matmul/kernels/blocks.h",
                                           "gpu/matmul/kernels/pack_values.kernel"});
  launch.threads = usual_threads(device);
  launch.groups = {ceil_div(product.rows * round_up(product.depth, kBlockDepth) / 4, launch.threads), product.batch, 1};
  launch.constants.insert(launch.constants.end(),
                          {{"DEPTH", product.depth}, {"PLANES", product.planes()}, {"IS_PACKING", 1}});
  launch.arguments.insert(
      launch.arguments.end(),
      {{"row_count", product.rows}, {"padded_rows", padded_rows(product, tiling)}, {"opaque_zero", 0}});
  launch.buffers.push_back({"packed", scratch, Access::Write});
  launch.reports_failures = true;
  launch.detail += "to halves";
  launch.estimate_us = device.launch_us + packing_us(product, device);
  schedule.launch(std::move(launch));
}

void add_packed_values(Launch& launch, const Product& product, const Tiling& tiling, const Value& scratch,
                       std::int64_t first_batch, Access access) {
  launch.buffers.push_back({"packed", scratch, access});
  launch.arguments.insert(launch.arguments.end(), {{"padded_rows", padded_rows(product, tiling)},
                                                   {"first_packed_batch", first_batch},
                                                   {"packed_batches", product.batch}});
}

}  // namespace recurra::gpu
