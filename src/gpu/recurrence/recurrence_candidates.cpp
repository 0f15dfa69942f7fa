#include <algorithm>
#include <array>
#include <memory>

#include "gpu/recurrence/partition.hpp"
#include "gpu/recurrence/strategies.hpp"

namespace recurra::gpu {
namespace {

constexpr std::array<std::string_view, 6> kNames = {"workgroup",       "workgroup_matrix",   "resident",
                                                    "resident_matrix", "single_step_matrix", "stepwise"};

/// A partition with the strategies of each of its groups.
struct Choices {
  Partition partition;
  std::vector<std::shared_ptr<const std::vector<Strategy>>> strategies;
};

/// A strategy for each group.
struct Choice {
  std::shared_ptr<const Choices> choices;
  std::vector<const Strategy*> picked;

  double class_us() const {
    double total = 0;
    for (const Strategy* strategy : picked) total += strategy->class_us;
    return total;
  }
};

bool share_sizes(const Strategy& a, const Strategy& b) {
  const auto* first = std::get_if<Layout>(&a.plan);
  const auto* second = std::get_if<Layout>(&b.plan);
  if (first == nullptr || second == nullptr) return a.name() == b.name() && a.parameters() == b.parameters();
  return first->kernel == second->kernel && first->units == second->units && first->rows == second->rows &&
         first->slices == second->slices && first->lanes == second->lanes &&
         first->weight_tiles == second->weight_tiles;
}

// What another group does beside `leader`. To the tuner, layers that try the same sizes say more than layers that
// stay as they are. A group that the leader's kernel cannot run takes its own best.
const Strategy* follow(const Strategy& leader, bool copies_sizes, const std::vector<Strategy>& strategies) {
  const Strategy* same_name = nullptr;
  const Strategy* any = nullptr;
  for (const Strategy& strategy : strategies) {
    if (&strategy == &leader) return &strategy;
  }
  for (const Strategy& strategy : strategies) {
    if (copies_sizes && share_sizes(strategy, leader)) return &strategy;
    if (same_name == nullptr && strategy.name() == leader.name()) same_name = &strategy;
    if (any == nullptr && (leader.waits() || !strategy.waits())) any = &strategy;
  }
  return same_name != nullptr ? same_name : any;
}

Candidate make_candidate(const Node& node, const Target& target, const Choice& choice, const Strategy& leader) {
  const Partition& partition = choice.choices->partition;
  Candidate candidate = {std::string(leader.name()), leader.parameters()};
  candidate.parameters.emplace_back("wavefront", partition.wavefront);
  if (partition.directions_apart) candidate.parameters.emplace_back("directions_apart", 1);
  candidate.estimate_us = choice.class_us();
  candidate.may_stall = std::ranges::any_of(choice.picked, &Strategy::waits);
  candidate.emit = [&node, &target, choice](Schedule& schedule) {
    Workspace workspace(schedule, target);
    const std::vector<Segment> segments = segments_of(node, choice.choices->partition, workspace);
    for (std::size_t k = 0; k < segments.size(); ++k) choice.picked[k]->run(segments[k], workspace);
  };
  return candidate;
}

std::string why_not(std::string_view name, const Node& node, const Target& target) {
  const Cell& cell = std::get<Recurrence>(node.primitive).layers.back().front();
  const std::int64_t steps = node.inputs[Recurrence::kX].shape()[0];
  const std::string_view reason = why_only_stepwise(cell, steps);
  if (!reason.empty()) return std::string(reason);
  if (name.ends_with("matrix") && !target.device.matrix) return "the device has no matrix units";
  if (name.ends_with("matrix") && !target.may_use_matrix_units) return "an operand was beyond the range of fp16";
  if (name == "single_step_matrix" && steps > 1) return "there is more than one step";
  return "no layout of this hidden size fits the device";
}

}  // namespace

std::vector<Candidate> recurrence_candidates(const Node& node, const Target& target) {
  std::vector<Candidate> candidates;
  Choice best;
  for (Partition& partition : partitions_of(node, target)) {
    const auto choices = std::make_shared<Choices>(Choices{std::move(partition)});
    for (const CellGroup& group : choices->partition.groups)
      choices->strategies.push_back(strategies_for(group, target));
    const auto& lists = choices->strategies;
    if (std::ranges::any_of(lists, [](const auto& list) { return list->empty(); })) continue;

    // The costliest group leads. Among equals that is a later layer, whose input is like the others'.
    const auto leaders = std::max_element(lists.rbegin(), lists.rend(), [](const auto& a, const auto& b) {
      return a->front().class_us < b->front().class_us;
    });
    std::vector<std::string_view> seen;
    for (const Strategy& leader : **leaders) {
      const bool is_runner_up = std::ranges::find(seen, leader.name()) != seen.end();
      if (!is_runner_up) seen.push_back(leader.name());
      Choice choice = {choices};
      for (const auto& list : lists) choice.picked.push_back(follow(leader, is_runner_up, *list));
      if (std::ranges::find(choice.picked, nullptr) != choice.picked.end()) continue;
      candidates.push_back(make_candidate(node, target, choice, leader));
      if (!best.choices || choice.class_us() < best.class_us()) best = std::move(choice);
    }
  }

  // The order is the size class's, so that a new length compiles nothing, and the scale is the real length's.
  double real_us = 0;
  for (std::size_t k = 0; k < best.picked.size(); ++k) {
    real_us += best.picked[k]->estimate_us(best.choices->partition.groups[k], target);
  }
  for (Candidate& candidate : candidates) candidate.estimate_us *= (real_us + 1) / (best.class_us() + 1);

  for (const std::string_view name : kNames) {
    if (std::ranges::find(candidates, name, &Candidate::kernel) != candidates.end()) continue;
    candidates.push_back({std::string(name), {}, why_not(name, node, target)});
  }
  return candidates;
}

}  // namespace recurra::gpu
