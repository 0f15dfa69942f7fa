#include <algorithm>
#include <array>

#include "gpu/matmul/product.hpp"
#include "gpu/matmul/unit_rates.hpp"

namespace recurra::gpu {
namespace {

using enum ProductKernel;

// The search space: tile, own share, stage depth, and for Skinny the threads.
constexpr std::array kTilings = std::to_array<Tiling>({
    {Skinny, 1, 8, 0, 0, 8, 256},   {Skinny, 1, 16, 0, 0, 8, 256},  {Skinny, 1, 16, 0, 0, 16, 256},
    {Skinny, 1, 32, 0, 0, 16, 256}, {Skinny, 1, 16, 0, 0, 4, 64},   {Skinny, 1, 64, 0, 0, 8, 128},
    {Skinny, 4, 4, 0, 0, 4, 64},    {Skinny, 4, 16, 0, 0, 8, 256},  {Skinny, 4, 32, 0, 0, 8, 256},
    {Skinny, 4, 32, 0, 0, 8, 128},  {Skinny, 8, 16, 0, 0, 8, 256},  {Skinny, 8, 32, 0, 0, 8, 256},
    {Skinny, 8, 64, 0, 0, 8, 256},

    {Tiled, 128, 4, 1, 4, 16},      {Tiled, 128, 8, 2, 4, 16},      {Tiled, 128, 16, 4, 4, 16},
    {Tiled, 128, 32, 4, 4, 16},     {Tiled, 16, 32, 1, 4, 64},      {Tiled, 32, 32, 2, 4, 32},
    {Tiled, 32, 32, 1, 4, 64},      {Tiled, 32, 64, 4, 4, 32},      {Tiled, 64, 32, 4, 4, 32},
    {Tiled, 64, 64, 4, 4, 32},      {Tiled, 64, 64, 8, 4, 16},      {Tiled, 128, 64, 8, 8, 16},
    {Tiled, 128, 128, 8, 8, 16},

    {Matrix, 16, 32, 8, 16, 128},   {Matrix, 16, 32, 8, 16, 256},   {Matrix, 16, 64, 16, 16, 128},
    {Matrix, 32, 16, 8, 16, 128},   {Matrix, 32, 32, 8, 16, 128},   {Matrix, 32, 32, 8, 16, 256},
    {Matrix, 32, 64, 16, 16, 64},   {Matrix, 32, 64, 16, 16, 128},  {Matrix, 64, 32, 16, 16, 64},
    {Matrix, 64, 64, 16, 32, 64},   {Matrix, 64, 64, 16, 32, 128},  {Matrix, 64, 64, 32, 32, 32},
    {Matrix, 128, 16, 32, 16, 32},  {Matrix, 128, 32, 32, 32, 32},  {Matrix, 128, 64, 32, 32, 32},
    {Matrix, 64, 128, 32, 32, 32},  {Matrix, 64, 128, 32, 32, 64},  {Matrix, 64, 128, 32, 64, 32},
    {Matrix, 128, 128, 32, 64, 32}, {Matrix, 128, 128, 32, 64, 64}, {Matrix, 128, 128, 64, 64, 32},
    {Matrix, 128, 256, 64, 64, 32}, {Matrix, 64, 256, 64, 32, 32},  {Matrix, 64, 32, 16, 16, 32},
    {Matrix, 128, 64, 32, 32, 64},  {Matrix, 256, 128, 64, 64, 32}, {Matrix, 128, 128, 32, 32, 64},
    {Matrix, 128, 128, 32, 32, 32}, {Matrix, 64, 128, 16, 32, 64},  {Matrix, 64, 256, 32, 32, 64},
    {Matrix, 64, 256, 32, 64, 64},  {Matrix, 64, 128, 16, 64, 64},  {Matrix, 32, 128, 16, 32, 128},
    {Matrix, 16, 64, 8, 16, 256},   {Matrix, 32, 64, 8, 32, 128},   {Matrix, 128, 128, 64, 64, 64},
    {Matrix, 128, 64, 64, 32, 32},
});

// A row count that stands for its size class. Classes are wide while the whole product takes a few microseconds.
std::int64_t class_rows(const Product& product) {
  constexpr std::int64_t kFewRows = 16;
  constexpr std::int64_t kSmallWork = std::int64_t{1} << 29;
  constexpr std::int64_t kSmallRows = 16384;
  constexpr std::int64_t kManyWeights = std::int64_t{1} << 22;
  // A step's rows are the batch, which does not vary as lengths do.
  if (product.ends_in_gates) return product.rows;
  if (product.rows <= kFewRows) return product.rows == 1 ? 1 : kFewRows / 2;
  const std::int64_t row_work = std::max<std::int64_t>(1, product.batch * product.depth * product.columns);
  const std::int64_t small_limit = std::min(kSmallWork / row_work, kSmallRows);
  if (product.rows <= small_limit) return std::clamp<std::int64_t>(small_limit / 4, 2 * kFewRows, 1024);
  std::int64_t limit = 4 * kFewRows;
  while (limit < product.rows) limit *= row_work < kManyWeights ? 4 : 2;
  return limit * 3 / 4;
}

/// Sets the threads. False if the device cannot run the tiling.
bool fit(Tiling& tiling, const Product& product, const Capabilities& device) {
  if (tiling.kernel != Skinny) {
    tiling.threads = tiling.tile_rows / tiling.own_rows * (tiling.tile_columns / tiling.own_columns);
  }
  if (tiling.kernel == Matrix) {
    if (tiling.own_rows % device.matrix->columns != 0 || tiling.own_columns % device.matrix->rows != 0) return false;
    if (device.matrix->columns * tiling.own_columns < 4 * device.subgroup_size) return false;
    tiling.threads *= device.subgroup_size;
    if (4 * tiling.threads < tiling.stage_depth) return false;
  }
  // The smallest tilings may spill rather than leave a device with none.
  bool is_small_enough = registers_of(product, tiling, device) <= std::max(device.max_registers_per_thread, 80);
  // A software driver spells each matrix out, and takes minutes to compile many.
  if (tiling.kernel == Matrix && device.is_software) {
    is_small_enough = tiling.own_rows * tiling.own_columns * tiling.stage_depth <= 16 * 16 * 32;
  }
  return tiling.threads <= device.max_threads && is_small_enough &&
         shared_bytes(shared_arrays(product, tiling, device)) <= device.shared_bytes;
}

}  // namespace

std::vector<Tiling> product_tilings(const Product& product, const Target& target) {
  const Capabilities& device = target.device;
  const bool has_matrices = target.may_use_matrix_units && device.matrix && product.has_weights && product.depth > 0 &&
                            product.operands != Operands::Exact;
  Product typical = product;
  typical.rows = class_rows(product);
  std::vector<Tiling> tilings;
  const std::int64_t forced_packing =
      has_matrices && product.may_pack_values ? target.options.debug.integer("pack_values", -1) : 0;
  for (const bool packs : {false, true}) {
    if (forced_packing == (packs ? 0 : 1)) continue;
    for (Tiling tiling : kTilings) {
      tiling.packs_values = packs;
      if ((tiling.kernel == Matrix ? !has_matrices : packs) || !fit(tiling, product, device)) continue;
      tiling.estimate_us = estimate_us(typical, tiling, device);
      tilings.push_back(tiling);
    }
  }
  std::ranges::stable_sort(tilings, {}, &Tiling::estimate_us);
  const double to_real_size = estimate_us(product, tilings.front(), device) / tilings.front().estimate_us;
  for (Tiling& tiling : tilings) tiling.estimate_us *= to_real_size;
  return tilings;
}

}  // namespace recurra::gpu
