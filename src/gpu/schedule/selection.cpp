#include "gpu/schedule/selection.hpp"

#include <algorithm>
#include <set>

#include "gpu/kernels/candidates.hpp"
#include "graph/text.hpp"
#include "plan/node_label.hpp"

namespace recurra::gpu {
namespace {

// In the order of Primitive's alternatives.
constexpr std::array kSources = {map_candidates,    copy_candidates,       reduce_candidates,
                                 matmul_candidates, gather_candidates,     scatter_candidates,
                                 sort_candidates,   accumulate_candidates, recurrence_candidates};
static_assert(kSources.size() == std::variant_size_v<Primitive>);

bool is_named(const Candidate& candidate, std::optional<std::string_view> name) {
  if (!name || !name->starts_with(candidate.kernel)) return false;
  return candidate.kernel == *name || (label_of(candidate) + ' ').starts_with(std::string(*name) + ' ');
}

// `candidates` has the usable ones first, from the lowest estimate up.
std::vector<std::string> rejections(const std::vector<Candidate>& candidates, std::string_view winning_kernel) {
  std::set<std::string_view> told = {winning_kernel};
  std::vector<std::string> lines;
  for (const Candidate& candidate : candidates) {
    if (!told.insert(candidate.kernel).second) continue;
    lines.push_back(candidate.refusal.empty() ? text("{}: estimated {:.1f} us", candidate.kernel, candidate.estimate_us)
                                              : text("{}: {}", candidate.kernel, candidate.refusal));
  }
  return lines;
}

[[noreturn]] void refuse(const Node& node, const std::vector<Candidate>& candidates) {
  std::string reasons;
  for (const std::string& line : rejections(candidates, {})) reasons += "; " + line;
  fail("{}: no kernel can run {} on this device{}", node_label(node), describe_sizes(node), reasons);
}

}  // namespace

std::vector<Candidate> built_in_candidates(const Node& node, const Target& target) {
  return kSources[node.primitive.index()](node, target);
}

std::string label_of(const Candidate& candidate) {
  std::string label = candidate.kernel;
  for (const auto& [name, value] : candidate.parameters) label += text(" {}={}", name, value);
  return label;
}

Selection select_candidate(const Node& node, const Target& target, const SelectionRules& rules) {
  std::vector<Candidate> candidates = rules.candidates(node, target);
  const std::optional<std::string_view> forced = target.options.debug.text(primitive_name(node.primitive));
  bool avoids_stall = false;
  for (Candidate& candidate : candidates) {
    if (!candidate.may_stall || !candidate.refusal.empty()) continue;
    if (!target.device.groups_run_together && !is_named(candidate, forced)) {
      candidate.refusal = "workgroups are not known to run together on this device";
    } else if (!rules.stall_refusal.empty()) {
      candidate.refusal = rules.stall_refusal;
      avoids_stall = true;
    }
  }
  std::ranges::stable_sort(candidates, {}, [](auto& one) { return std::pair(!one.refusal.empty(), one.estimate_us); });
  if (candidates.empty() || !candidates[0].refusal.empty()) refuse(node, candidates);

  const auto is_forced = [&](const Candidate& one) { return one.refusal.empty() && is_named(one, forced); };
  const bool follows_debug = std::ranges::any_of(candidates, is_forced);
  const auto is_usable = [&](const Candidate& one) { return follows_debug ? is_forced(one) : one.refusal.empty(); };
  auto winner = std::ranges::find_if(candidates, is_usable);
  std::string_view ground = follows_debug ? "forced by RECURRA_DEBUG" : "lowest estimate";
  if (const std::string tuned = rules.tuned ? rules.tuned(node, target) : ""; !tuned.empty()) {
    const auto found =
        std::ranges::find_if(candidates, [&](auto& one) { return is_usable(one) && label_of(one) == tuned; });
    if (found != candidates.end()) {
      winner = found;
      ground = "tuned";
    }
  }

  Selection selection;
  selection.chosen = std::count_if(candidates.begin(), winner, is_usable);
  selection.reason = text("{}, {:.1f} us", ground, winner->estimate_us);
  if (avoids_stall) selection.reason += "; " + rules.stall_refusal;
  selection.rejected = rejections(candidates, winner->kernel);
  std::erase_if(candidates, std::not_fn(is_usable));
  selection.usable = std::move(candidates);
  return selection;
}

}  // namespace recurra::gpu
