#include "gpu/recurrence/strategies.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "gpu/recurrence/projection.hpp"
#include "graph/text.hpp"

namespace recurra::gpu {
namespace {

// A length that stands for its size class. Only cells with many weights gain from narrow classes.
std::int64_t class_steps(const CellGroup& group) {
  constexpr std::int64_t kManyWeights = std::int64_t{1} << 20;
  if (group.steps <= 16) return group.steps <= 1 ? group.steps : 8;
  const Cell& cell = group.first();
  if (group.gates() * cell.hidden_size * (cell.input_size + cell.hidden_size) < kManyWeights)
    return group.steps <= 1024 ? 256 : 2048;
  if (group.steps <= 64) return 32;
  if (group.steps <= 256) return 128;
  return group.steps <= 4096 ? 1024 : 8192;
}

double projection_us(const CellGroup& group, const Target& target) {
  return product_tilings(projection_product(group, group.steps * group.batch), target).front().estimate_us;
}

// The time to read the group's weights from memory, as each call must where those of the node overflow the cache.
double uncached_weights_us(const CellGroup& group, double bytes_each, const Capabilities& device) {
  constexpr double kCachedBytesPerUnit = 190e3;
  const std::int64_t weights = std::ssize(group.cells) * weight_count(group.first());
  const double crowding =
      bytes_each * static_cast<double>(group.stack_weights) / (kCachedBytesPerUnit * device.compute_units);
  return std::clamp(crowding - 1, 0.0, 1.0) * bytes_each * static_cast<double>(weights) /
         (1e3 * device.memory_gb_per_s);
}

// How much of that time a kernel takes more than with cached weights. The skinny one has fewer loads in flight.
constexpr double kUncachedShare = 0.33;
constexpr double kSkinnyUncachedShare = 0.85;

double sequence_us(const Layout& layout, const CellGroup& group, double projecting_us, const Capabilities& device) {
  const auto launches = static_cast<double>(ceil_div(group.batch, layout.launch_rows));
  const double uncached_us = kUncachedShare * uncached_weights_us(group, layout.planes == 1 ? 2 : 4, device);
  return launches * (layout.start_us + layout.step_us * static_cast<double>(group.steps)) +
         (layout.projected ? projecting_us : 0) + uncached_us;
}

double stepwise_us(const StepwisePlan& plan, const CellGroup& group, double projecting_us, const Capabilities& device) {
  // Copies of the state, and packing.
  const double start_us = ((group.steps > 1 ? 3 : 0) + (plan.tiling.packs_values ? 1 : 0)) * device.launch_us;
  const double uncached_us = (plan.tiling.kernel == ProductKernel::Skinny ? kSkinnyUncachedShare : kUncachedShare) *
                             uncached_weights_us(group, group.precision == Precision::Fp16 ? 2 : 4, device);
  return start_us + plan.step_us * static_cast<double>(group.steps) + (plan.projected ? projecting_us : 0) +
         uncached_us;
}

// How many strategies of each name the tuner can choose from.
std::size_t strategies_per_name(const Target& target) {
  return std::max<std::int64_t>(target.options.debug.integer("tune_candidates", 24), 1);
}

std::vector<Strategy> search(const CellGroup& group, const Target& target) {
  const double projecting_us = group.steps > 1 ? projection_us(group, target) : 0;
  std::vector<Strategy> all;
  if (why_only_stepwise(group.first(), group.steps).empty()) {
    for (const Layout& layout : sequence_layouts(group, target)) {
      all.push_back({layout, sequence_us(layout, group, projecting_us, target.device)});
    }
  }
  if (group.layers == 1) {
    for (const StepwisePlan& plan : stepwise_plans(group, target)) {
      all.push_back({plan, stepwise_us(plan, group, projecting_us, target.device)});
    }
  }
  std::ranges::stable_sort(all, {}, &Strategy::class_us);
  std::map<std::string_view, std::size_t> counts;
  const std::size_t limit = strategies_per_name(target);
  std::erase_if(all, [&](const Strategy& strategy) { return ++counts[strategy.name()] > limit; });
  return all;
}

// All that search() depends on.
std::string search_key(const CellGroup& group, const Target& target) {
  const Cell& cell = group.first();
  const DebugSettings& debug = target.options.debug;
  return text("{} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {}", target.device.identity,
              target.device.max_threads, target.may_use_matrix_units, strategies_per_name(target),
              debug.integer("groups_together", 0), debug.integer("spare_registers", 0),
              debug.integer("pack_values", -1), static_cast<int>(cell.kind), cell.input_size, cell.hidden_size,
              cell.projection ? cell.output_size() : 0, cell.has_norm(), group.layers, group.directions, group.batch,
              group.steps, static_cast<int>(group.precision), group.stack_weights);
}

}  // namespace

std::string_view Strategy::name() const {
  const auto* layout = std::get_if<Layout>(&plan);
  return layout != nullptr ? layout->name() : "stepwise";
}

bool Strategy::waits() const {
  const auto* layout = std::get_if<Layout>(&plan);
  return layout != nullptr && layout->waits;
}

std::vector<std::pair<std::string, int>> Strategy::parameters() const {
  if (const auto* layout = std::get_if<Layout>(&plan)) return layout->parameters();
  const auto& stepwise = std::get<StepwisePlan>(plan);
  auto parameters = stepwise.tiling.parameters();
  parameters.insert(parameters.begin(), {{"projected", stepwise.projected},
                                         {"matrix_units", stepwise.tiling.kernel == ProductKernel::Matrix}});
  if (stepwise.tiling.packs_values) parameters.emplace_back("packed", 1);
  return parameters;
}

double Strategy::estimate_us(const CellGroup& group, const Target& target) const {
  const double projecting_us = group.steps > 1 ? projection_us(group, target) : 0;
  if (const auto* layout = std::get_if<Layout>(&plan)) return sequence_us(*layout, group, projecting_us, target.device);
  return stepwise_us(std::get<StepwisePlan>(plan), group, projecting_us, target.device);
}

void Strategy::run(const Segment& segment, Workspace& workspace) const {
  if (const auto* layout = std::get_if<Layout>(&plan)) return run_sequence(segment, *layout, workspace);
  run_stepwise(segment, std::get<StepwisePlan>(plan), workspace);
}

std::string_view why_only_stepwise(const Cell& cell, std::int64_t steps) {
  if (cell.projection) return "the cell projects its output";
  if (cell.has_norm()) return "the cell normalises its gates";
  return steps == 0 || cell.input_size == 0 ? "the input is empty" : "";
}

std::shared_ptr<const std::vector<Strategy>> strategies_for(const CellGroup& group, const Target& target) {
  // The search takes about a millisecond, which is most of what planning a new length may take.
  constexpr std::size_t kRemembered = 256;
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<const std::vector<Strategy>>> remembered;

  CellGroup typical = group;
  typical.steps = class_steps(group);
  const std::string key = search_key(typical, target);
  const std::scoped_lock lock(mutex);
  if (remembered.size() >= kRemembered) remembered.clear();
  auto& strategies = remembered[key];
  if (!strategies) strategies = std::make_shared<const std::vector<Strategy>>(search(typical, target));
  return strategies;
}

}  // namespace recurra::gpu
