#include <algorithm>
#include <array>
#include <cmath>

#include "gpu/matmul/product.hpp"
#include "gpu/matmul/unit_rates.hpp"

namespace recurra::gpu {
namespace {

using enum ProductKernel;

/// Fitted by least squares to some thousands of products timed on an H100 and an H200, typically within 15%.
struct KernelCosts {
  // Multiples of the time that the arithmetic takes at the unit's peak.
  double arithmetic;
  double operand_reads;
  // What an element counts for, in bytes from the shared cache.
  double value;
  double ragged_value_factor;  // Rows that are not whole quads come float by float.
  double weight_factor;
  double sum;
  double ragged_sum_factor;  // Such rows are also stored across sectors.
  double gate_sum;
  // In microseconds of an H100.
  double tile;  // For each 256 threads.
  double first_wait;
  double stage_wait;
  // The shares of arithmetic and of traffic that hold up a workgroup that has the unit to itself.
  double arithmetic_wait;
  double traffic_wait;
  double gates_wait;
  double gate_round_wait;
};

// In the order of ProductKernel.
constexpr std::array<KernelCosts, 3> kCosts = {{
    {2.4, 2.6, 2.2, 3.3, 0.12, 58, 1, 8.9, 0.028, 1.8, 0.25, 0.21, 1.6, 3.2, 0.32},
    {0.87, 2.6, 5.9, 1.1, 0.59, 15, 1, 6.1, 0.11, 2.7, 0.027, 0.27, 0.18, 0.47, 0.18},
    {0.87, 0.71, 3, 1.7, 0.42, 4.4, 3.6, 2.3, 0.1, 2.3, 0.19, 0.35, 0.38, 1.4, 0.21},
}};
// In place of `value`, for each plane of values that are halves already.
constexpr double kPackedValue = 0.79;

// For one multiply-add.
double arithmetic_us(const Product& product, const Tiling& tiling, const KernelCosts& costs, const UnitRates& rates) {
  if (tiling.kernel == Skinny) return (costs.arithmetic + costs.operand_reads / tiling.tile_rows) / rates.multiply_adds;
  const double reads = costs.operand_reads * (1.0 / tiling.own_rows + 1.0 / tiling.own_columns);
  if (tiling.kernel == Tiled) return (costs.arithmetic + reads) / rates.multiply_adds;
  return (costs.arithmetic * (2 * product.planes() - 1) + 32 * reads * product.planes()) / rates.matrix_multiply_adds;
}

}  // namespace

int registers_of(const Product& product, const Tiling& tiling, const Capabilities& device) {
  constexpr int kAddressing = 24;
  if (tiling.kernel == Skinny) return kAddressing + 4 * (tiling.tile_rows + tiling.stage_depth);
  const int halves_each = tiling.packs_values ? product.planes() : 2;
  const int staged = (tiling.tile_rows + tiling.tile_columns) * tiling.stage_depth * halves_each / 2 / tiling.threads;
  const int sums = tiling.own_rows * tiling.own_columns;
  if (tiling.kernel == Tiled) return kAddressing + staged + sums + 4 * tiling.own_columns;
  return kAddressing + staged + product.planes() * (sums + 8 * tiling.own_columns) / device.subgroup_size;
}

double estimate_us(const Product& product, const Tiling& tiling, const Capabilities& device) {
  const UnitRates rates(device);
  const KernelCosts& costs = kCosts[static_cast<std::size_t>(tiling.kernel)];
  const std::int64_t stage =
      tiling.kernel == Skinny ? tiling.stage_depth * tiling.threads / (tiling.tile_columns / 4) : tiling.stage_depth;
  const auto stages = static_cast<double>(std::max<std::int64_t>(1, ceil_div(product.depth, stage)));
  const double area = static_cast<double>(tiling.tile_rows) * tiling.tile_columns;
  const double threads = tiling.threads;

  // What a tile costs its unit.
  const double arithmetic = area * stages * static_cast<double>(stage) * arithmetic_us(product, tiling, costs, rates);
  const double value_bytes = tiling.packs_values
                                 ? kPackedValue * product.planes()
                                 : costs.value * (product.depth % 4 == 0 ? 1 : costs.ragged_value_factor);
  const double weight_bytes = costs.weight_factor * (product.has_weights && product.operands == Operands::Half ? 2 : 4);
  const double sum_bytes = costs.sum * (product.columns % 4 == 0 ? 1 : costs.ragged_sum_factor);
  const double bytes =
      static_cast<double>(product.depth) * (value_bytes * tiling.tile_rows + weight_bytes * tiling.tile_columns) +
      area * (sum_bytes + (product.ends_in_gates ? costs.gate_sum : 0));
  const double traffic = bytes / rates.cached_bytes;
  const double busy = std::hypot(arithmetic, traffic) + rates.slowness * costs.tile * threads / 256;

  // How long it takes alone. Other workgroups of the unit fill its gaps.
  double waits = costs.first_wait + costs.stage_wait * stages;
  if (product.ends_in_gates) waits += costs.gates_wait + costs.gate_round_wait * std::ceil(area / 4 / threads);
  const double alone = waits * rates.slowness + costs.arithmetic_wait * arithmetic * std::max(1.0, 256 / threads) +
                       costs.traffic_wait * traffic;
  const double registers =
      std::min<double>(1.15 * registers_of(product, tiling, device), device.max_registers_per_thread);
  const double together = std::clamp(std::floor(device.registers_per_unit / (threads * registers)), 1.0, 8.0);
  const std::int64_t tiles =
      product.batch * ceil_div(product.rows, tiling.tile_rows) * ceil_div(product.columns, tiling.tile_columns);
  const auto in_turn = static_cast<double>(ceil_div(tiles, device.compute_units));
  // The steps of a recurrence share the launch that packs.
  const double packing = packing_us(product, device) + (product.ends_in_gates ? 0 : device.launch_us);
  return device.launch_us + (tiling.packs_values ? packing : 0) +
         std::hypot(in_turn * busy, std::ceil(in_turn / together) * alone);
}

}  // namespace recurra::gpu
