#include <algorithm>
#include <array>
#include <cmath>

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
    {Matrix, 128, 256, 64, 64, 32}, {Matrix, 64, 256, 64, 32, 32},
});

// A row count that stands for its size class. Classes are wide while the whole product takes a few microseconds.
std::int64_t class_rows(const Product& product) {
  constexpr std::int64_t kFewRows = 16;
  constexpr std::int64_t kSmallWork = std::int64_t{1} << 29;
  constexpr std::int64_t kSmallRows = 16384;
  if (product.rows <= kFewRows) return product.rows == 1 ? 1 : kFewRows / 2;
  const std::int64_t row_work = std::max<std::int64_t>(1, product.batch * product.depth * product.columns);
  const std::int64_t small_limit = std::min(kSmallWork / row_work, kSmallRows);
  if (product.rows <= small_limit) return std::clamp<std::int64_t>(small_limit / 4, 2 * kFewRows, 1024);
  std::int64_t limit = 4 * kFewRows;
  while (limit < product.rows) limit *= 4;
  return limit * 3 / 4;
}

int planes_of(const Product& product) { return product.operands == Operands::Half ? 1 : 2; }

int registers_of(const Product& product, const Tiling& tiling, const Capabilities& device) {
  constexpr int kAddressing = 24;
  if (tiling.kernel == Skinny) return kAddressing + 4 * (tiling.tile_rows + tiling.stage_depth);
  const int staged = (tiling.tile_rows + tiling.tile_columns) * tiling.stage_depth / tiling.threads;
  const int sums = tiling.own_rows * tiling.own_columns;
  if (tiling.kernel == Tiled) return kAddressing + staged + sums + 4 * tiling.own_columns;
  return kAddressing + staged + planes_of(product) * (sums + 8 * tiling.own_columns) / device.subgroup_size;
}

/// Sets the threads. False if the device cannot run the tiling.
bool fit(Tiling& tiling, const Product& product, const Capabilities& device) {
  if (tiling.kernel != Skinny) {
    tiling.threads = tiling.tile_rows / tiling.own_rows * (tiling.tile_columns / tiling.own_columns);
  }
  if (tiling.kernel == Matrix) {
    if (tiling.own_rows % device.matrix->columns != 0 || tiling.own_columns % device.matrix->rows != 0) return false;
    tiling.threads *= device.subgroup_size;
  }
  // The smallest tilings may spill rather than leave a device with none. A software driver keeps matrices in memory.
  const bool fits_registers = registers_of(product, tiling, device) <= std::max(device.max_registers_per_thread, 80) ||
                              (tiling.kernel == Matrix && device.is_software);
  return tiling.threads <= device.max_threads && fits_registers &&
         shared_bytes(shared_arrays(product, tiling, device)) <= device.shared_bytes;
}

double estimate_us(const Product& product, const Tiling& tiling, const Capabilities& device) {
  const UnitRates rates(device);
  const auto tiles = static_cast<double>(product.batch * ceil_div(product.rows, tiling.tile_rows) *
                                         ceil_div(product.columns, tiling.tile_columns));
  const std::int64_t stage =
      tiling.kernel == Skinny ? tiling.stage_depth * tiling.threads / (tiling.tile_columns / 4) : tiling.stage_depth;
  const auto stages = static_cast<double>(std::max<std::int64_t>(1, ceil_div(product.depth, stage)));
  const double depth = stages * static_cast<double>(stage);
  const double area = static_cast<double>(tiling.tile_rows) * tiling.tile_columns;

  // What a tile costs its unit, in arithmetic and in bytes.
  double arithmetic = area * depth / rates.multiply_adds;
  if (tiling.kernel == Skinny) arithmetic *= 1.5 + 3.0 / tiling.tile_rows;
  if (tiling.kernel == Tiled) arithmetic *= 0.7 + 2.4 / tiling.own_rows + 2.4 / tiling.own_columns;
  if (tiling.kernel == Matrix) {
    const double products = planes_of(product) == 1 ? 1 : 3;
    const double loads = planes_of(product) * (32.0 / tiling.own_rows + 32.0 / tiling.own_columns);
    arithmetic = area * depth / rates.matrix_multiply_adds * (products + 0.7 * loads);
  }
  const double weight_bytes = product.has_weights && product.operands == Operands::Half ? 2 : 4;
  const double bytes =
      static_cast<double>(product.depth) * (4.0 * tiling.tile_rows + weight_bytes * tiling.tile_columns) + 8 * area;
  const double busy = std::hypot(arithmetic, bytes / rates.cached_bytes);

  // A stage waits for memory unless other workgroups of the unit fill the gap.
  const double together = std::clamp(
      std::floor(device.registers_per_unit / (1.15 * tiling.threads * registers_of(product, tiling, device))), 1.0,
      8.0);
  const double in_turn = std::ceil(tiles / device.compute_units);
  const double waits = std::ceil(in_turn / together) * (1 + 0.35 * stages);
  return device.launch_us + std::hypot(in_turn * busy, waits);
}

}  // namespace

std::vector<Tiling> product_tilings(const Product& product, const Target& target) {
  const Capabilities& device = target.device;
  const bool has_matrices = target.may_use_matrix_units && device.matrix && product.has_weights && product.depth > 0 &&
                            product.operands != Operands::Exact;
  Product typical = product;
  typical.rows = class_rows(product);
  std::vector<Tiling> tilings;
  for (Tiling tiling : kTilings) {
    if ((tiling.kernel == Matrix && !has_matrices) || !fit(tiling, product, device)) continue;
    tiling.estimate_us = estimate_us(typical, tiling, device);
    tilings.push_back(tiling);
  }
  std::ranges::stable_sort(tilings, {}, &Tiling::estimate_us);
  const double to_real_size = estimate_us(product, tilings.front(), device) / tilings.front().estimate_us;
  for (Tiling& tiling : tilings) tiling.estimate_us *= to_real_size;
  return tilings;
}

}  // namespace recurra::gpu
