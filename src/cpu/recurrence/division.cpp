#include "cpu/recurrence/division.hpp"

#include <cmath>

#include "cpu/cost.hpp"

namespace recurra::cpu {
namespace {

/// More rows reuse the weights no better, and push the state out of the cache.
constexpr std::int64_t kTallestTile = 96;

/// The time of work shared by as many of `threads` as pay.
double shared_us(double microseconds, int threads) {
  const double used = std::clamp<double>(microseconds / kLeastStepShareUs, 1, threads);
  return used < 2 ? microseconds : microseconds / std::floor(used) + handover_us(static_cast<int>(used));
}

double estimate(const Recurrence& stack, std::int64_t steps, std::int64_t batch, const Division& division,
                Precision precision) {
  const std::int64_t chunk =
      std::clamp<std::int64_t>(kTallestTile / division.tile_rows, 1, std::max<std::int64_t>(steps, 1));
  double tile_us = 0;
  for (const std::vector<Cell>& layer : stack.layers) {
    const CellCost cost = cell_cost(layer[0], division.tile_rows, chunk, precision);
    const double step_us = shared_us(cost.input_us, division.unit_threads) / static_cast<double>(chunk) +
                           shared_us(cost.step_us, division.unit_threads);
    tile_us += step_us * static_cast<double>(steps * ceil_div(std::ssize(layer), division.direction_threads));
  }
  const std::int64_t rounds = ceil_div(ceil_div(batch, division.tile_rows), division.tile_threads);
  return tile_us * static_cast<double>(rounds);
}

}  // namespace

Division divide_recurrence(const Recurrence& stack, std::int64_t steps, std::int64_t batch,
                           const StepOptions& options) {
  const auto divide = [&](int tile_threads, int direction_threads, int threads) {
    const std::int64_t tiles = round_up(ceil_div(batch, kTallestTile), tile_threads);
    Division division = {ceil_div(batch, tiles), tile_threads, direction_threads,
                         threads / (tile_threads * direction_threads)};
    division.microseconds = estimate(stack, steps, batch, division, options.precision);
    return division;
  };
  Division best = divide(1, 1, 1);
  const int threads = options.threads_for(best.microseconds);
  const bool two_directions = std::ranges::any_of(stack.layers, [](const auto& layer) { return layer.size() > 1; });
  const int most_directions = two_directions && threads > 1 ? 2 : 1;
  if (options.always_split) {
    return divide(batch > 1 && threads > most_directions * 2 - 1 ? 2 : 1, most_directions, threads);
  }
  for (int directions = 1; directions <= most_directions && threads > 1; ++directions) {
    for (int tiles = 1; tiles * directions <= threads && tiles <= batch; ++tiles) {
      const Division division = divide(tiles, directions, threads);
      if (division.microseconds < best.microseconds) best = division;
    }
  }
  return best;
}

}  // namespace recurra::cpu
