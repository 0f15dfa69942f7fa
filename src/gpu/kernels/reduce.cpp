#include <algorithm>
#include <cmath>

#include "gpu/codegen/terms.hpp"
#include "gpu/kernels/candidates.hpp"
#include "gpu/kernels/launch_helpers.hpp"
#include "graph/views.hpp"

namespace recurra::gpu {
namespace {

/// Threads that share an output. One is the kernel "threads", and more the kernel "groups".
constexpr std::array<int, 9> kLaneCounts = {1, 2, 4, 8, 16, 32, 64, 128, 256};
constexpr double kTreeLevelUs = 0.04;

/// A Reduce with its axes in the memory order of its largest input.
struct Problem {
  const Reduce* reduce = nullptr;
  std::vector<Value> inputs;
  std::vector<Value> epilogue_operands;
  Value output;
  IndexRanks indices;
  Element element = Element::F32;
  std::int64_t terms = 0;
  bool finds_position = false;
  bool terms_are_neighbours = false;
  int item_width = 1;
  int step_width = 1;

  std::int64_t items() const { return output.count() / item_width; }
  std::int64_t steps() const { return terms / step_width; }
};

struct Geometry {
  int threads = 0;
  int lanes = 1;
  std::int64_t parts = 1;
};

Problem problem_of(const Node& node, const Capabilities& device) {
  const auto& reduce = std::get<Reduce>(node.primitive);
  const auto split = node.inputs.begin() + reduce.operands;
  const int kept = node.outputs[0].rank();
  Problem problem = {&reduce, {node.inputs.begin(), split}, {split, node.inputs.end()}, node.outputs[0]};
  problem.indices = {kept, reduce.reduced_rank};
  problem.element = reduce.prologue.terms[reduce.prologue.results[0]].element;
  problem.finds_position = reduce.reduction == Reduction::ArgMax || reduce.reduction == Reduction::ArgMin;

  const Value& largest = *std::ranges::max_element(problem.inputs, {}, [&](const Value& input) {
    return traffic_us({&input, 1}, device);
  });
  const Dims kept_order = memory_order(largest.view, 0, kept);
  if (!problem.finds_position) reorder(problem.inputs, memory_order(largest.view, kept, reduce.reduced_rank));
  reorder(problem.inputs, kept_order);
  reorder(problem.epilogue_operands, kept_order);
  reorder(problem.output, kept_order);

  problem.terms = largest.view.axes(kept, reduce.reduced_rank).count();
  problem.terms_are_neighbours =
      shortest_stride(largest.view, kept, reduce.reduced_rank) < shortest_stride(largest.view, 0, kept);
  const int along_memory = problem.terms_are_neighbours ? 1 : 0;
  if (problem.element == Element::F32 && !problem.finds_position &&
      moves_in_fours(largest, problem.indices, along_memory)) {
    (problem.terms_are_neighbours ? problem.step_width : problem.item_width) = 4;
  }
  return problem;
}

double estimate_us(const Problem& problem, const Geometry& geometry, double traffic, const Capabilities& device) {
  const auto [threads, lanes, parts] = geometry;
  const std::int64_t launched = round_up(problem.items() * lanes, threads) * parts;
  const double waves = std::max(1.0, static_cast<double>(launched) / static_cast<double>(resident_threads(device)));
  const std::int64_t turns = ceil_div(problem.steps(), lanes * parts);
  const std::int64_t rounds = turns / 4 + turns % 4;
  const auto waits = static_cast<double>(rounds);
  const double latency = waves * (waits * kLoadLatencyUs + (1 + std::log2(lanes)) * kTreeLevelUs);
  // Neighbouring threads should cover 128 bytes together. Caches make up for some of a shortfall.
  const int together = problem.terms_are_neighbours ? lanes * problem.step_width : threads / lanes * problem.item_width;
  const double efficiency = std::clamp(together / 32.0, 0.25, 1.0);
  const std::int64_t count = problem.output.count() * problem.terms;
  const double work = traffic / efficiency + arithmetic_us(problem.reduce->prologue, count, device);
  return device.launch_us * (parts > 1 ? 2 : 1) + std::hypot(latency, work);
}

Launch first_pass(const Problem& problem, const Geometry& geometry) {
  const Reduce& reduce = *problem.reduce;
  Launch launch = {.threads = geometry.threads};
  use_elements(launch, problem.element);
  use_lanes(launch, problem.items(), geometry.lanes, problem.terms_are_neighbours);
  launch.files.insert(launch.files.end(), {"gpu/kernels/totals.h", "gpu/kernels/reduce.kernel"});
  launch.groups[1] = geometry.parts;
  launch.constants.insert(launch.constants.end(), {{"COMBINE", static_cast<int>(combine_of(reduce.reduction))},
                                                   {"FINDS_POSITION", problem.finds_position},
                                                   {"FINDS_LOWEST", reduce.reduction == Reduction::ArgMin},
                                                   {"ITEM_WIDTH", problem.item_width},
                                                   {"STEP_WIDTH", problem.step_width}});
  add_argument(launch, "items", problem.output.count());
  add_argument(launch, "terms_in_all", problem.terms);
  add_argument(launch, "terms_in_part", ceil_div(problem.steps(), geometry.parts) * problem.step_width);

  Formula& terms = launch.formulas.emplace_back(Formula{"terms", problem.inputs, reduce.prologue, {}, problem.indices});
  if (problem.item_width == 4) terms.in_fours = 0;
  if (problem.step_width == 4) terms.in_fours = 1;
  std::string_view total_type = problem.item_width == 4 ? "float4" : type_of(problem.element);
  if (problem.finds_position) total_type = "uint4";
  launch.shared.push_back({"totals", total_type, geometry.threads});
  launch.storers.push_back({"result",
                            problem.output,
                            {0, problem.output.rank()},
                            reduce.epilogue,
                            problem.epilogue_operands,
                            problem.finds_position ? Element::I64 : problem.element,
                            problem.item_width == 4,
                            problem.item_width == 1});
  return launch;
}

void emit(const Problem& problem, const Geometry& geometry, double estimate, Schedule& schedule) {
  Launch launch = first_pass(problem, geometry);
  launch.estimate_us = estimate;
  if (geometry.parts == 1) return schedule.launch(std::move(launch));

  Dims shape = problem.output.shape();
  shape.insert(shape.begin(), geometry.parts);
  const Value totals = schedule.scratch(type_holding(problem.element), shape);
  Storer& result = launch.storers[0];
  result = {"result", totals, {1, problem.output.rank()}, {}, {}, result.result, result.in_fours, result.singly};
  schedule.launch(std::move(launch));

  const Reduce& reduce = *problem.reduce;
  Node rest = {Reduce{reduce.reduction, 1, 1, identity_expression(problem.element), reduce.epilogue},
               problem.epilogue_operands,
               {problem.output}};
  rest.inputs.insert(rest.inputs.begin(), move_axis(totals, 0, -1));
  schedule.run(rest);
}

// The fewest parts that keep loops short, and then enough to fill the device.
std::array<std::int64_t, 2> part_counts(const Problem& problem, int lanes, const Capabilities& device) {
  if (problem.finds_position) return {1, 1};
  const std::int64_t turns = ceil_div(problem.steps(), lanes);
  const std::int64_t fewest = std::max<std::int64_t>(1, ceil_div(turns, kLongestLoop));
  return {fewest, std::max(fewest, std::min(turns / 16, resident_threads(device) / (problem.items() * lanes)))};
}

}  // namespace

std::vector<Candidate> reduce_candidates(const Node& node, const Target& target) {
  const Capabilities& device = target.device;
  const auto problem = std::make_shared<const Problem>(problem_of(node, device));
  const int threads = usual_threads(device);
  const double traffic = traffic_us(node, device);
  std::vector<Candidate> candidates;
  for (const int lanes : kLaneCounts) {
    if (lanes > threads || (lanes > 2 && lanes >= 2 * problem->steps())) break;
    const char* kernel = lanes == 1 ? "threads" : "groups";
    if (problem->finds_position && lanes < threads && problem->steps() > lanes * kLongestLoop) {
      candidates.push_back({kernel, {}, "too many terms for so few threads"});
      continue;
    }
    const auto [fewest, filling] = part_counts(*problem, lanes, device);
    for (const std::int64_t parts : {fewest, filling}) {
      const Geometry geometry = {threads, lanes, parts};
      const double estimate = estimate_us(*problem, geometry, traffic, device);
      candidates.push_back({kernel,
                            {{"lanes", lanes}, {"parts", static_cast<int>(parts)}},
                            {},
                            estimate,
                            false,
                            [=](Schedule& schedule) { emit(*problem, geometry, estimate, schedule); }});
      if (filling == fewest) break;
    }
  }
  return candidates;
}

}  // namespace recurra::gpu
