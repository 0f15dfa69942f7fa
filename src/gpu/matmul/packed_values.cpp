#include "gpu/kernels/launch_helpers.hpp"
#include "gpu/matmul/product.hpp"

namespace recurra::gpu {
namespace {

std::int64_t padded_rows(const Product& product) { return round_up(product.rows, kWidestTile); }

}  // namespace

std::int64_t packed_words(const Product& product) {
  return product.batch * padded_rows(product) * round_up(product.depth, kBlockDepth) * product.planes() / 2;
}

double packing_us(const Product& product, const Capabilities& device) {
  const std::int64_t bytes = product.batch * product.rows * product.depth * (4 + 2 * product.planes());
  return device.launch_us + static_cast<double>(bytes) / (1e3 * device.memory_gb_per_s);
}

void pack_values(Launch& ends, const Product& product, const Value& scratch, Schedule& schedule,
                 const Capabilities& device) {
  Product packed = product;
  const Loader& values = ends.loaders.front();
  if (values.indices[0] == 1 && values.value.view.strides[0] == 0) packed.batch = 1;

  Launch launch;
  launch.files = {"gpu/matmul/kernels/quads.h", "gpu/matmul/kernels/plain_values.h", "gpu/matmul/kernels/halves.h",
                  "gpu/matmul/kernels/blocks.h", "gpu/matmul/kernels/pack_values.kernel"};
  launch.threads = usual_threads(device);
  launch.groups = {ceil_div(product.rows * round_up(product.depth, kBlockDepth) / 4, launch.threads), packed.batch, 1};
  launch.constants = {{"DEPTH", product.depth}, {"PLANES", product.planes()}};
  launch.arguments = {{"row_count", product.rows}, {"padded_rows", padded_rows(product)}, {"opaque_zero", 0}};
  launch.loaders = {values};
  launch.buffers = {{"packed", scratch, Access::Write}};
  launch.reports_failures = true;
  launch.detail = ends.detail + "to halves";
  launch.estimate_us = packing_us(packed, device);
  schedule.launch(std::move(launch));

  ends.loaders.erase(ends.loaders.begin());
  std::erase(ends.files, "gpu/matmul/kernels/plain_values.h");
  ends.buffers.push_back({"packed", scratch});
  ends.arguments.insert(ends.arguments.end(),
                        {{"padded_rows", padded_rows(product)}, {"last_packed_batch", packed.batch - 1}});
}

}  // namespace recurra::gpu
