#include "gpu/tuning/tuner.hpp"

#include <algorithm>
#include <cstdio>
#include <set>

#include "gpu/tuning/problem_key.hpp"
#include "gpu/tuning/trial.hpp"
#include "graph/text.hpp"
#include "plan/interrupt.hpp"
#include "plan/tuning_progress.hpp"

namespace recurra::gpu {
namespace {

constexpr std::int64_t kUsualCandidates = 12;
/// A kernel's best candidate is always tried, unless it is estimated at this many times the best of all.
constexpr double kHopeless = 8;
/// Within this share of the untuned time, a win may be noise.
constexpr double kClearWin = 0.98;

struct Entrant {
  std::string label;
  double estimate_us = 0;
  PlanRequest request;
};

// The best of each kernel, since estimates are least sure between kernels, and then the best of the rest.
std::vector<const Candidate*> most_promising(const std::vector<Candidate>& usable, std::int64_t count) {
  std::set<std::string_view> kernels;
  std::vector<const Candidate*> leaders;
  std::vector<const Candidate*> others;
  for (const Candidate& candidate : usable) {
    const bool leads =
        kernels.insert(candidate.kernel).second && candidate.estimate_us <= kHopeless * usable[0].estimate_us;
    (leads ? leaders : others).push_back(&candidate);
  }
  leaders.insert(leaders.end(), others.begin(), others.end());
  leaders.resize(std::clamp<std::int64_t>(count, 1, std::ssize(leaders)));
  return leaders;
}

Entrant entrant_of(const Candidate& candidate, const std::string& key, PlanRequest request) {
  const std::string label = label_of(candidate);
  // A trial's operands are all edges, which have to be converted for the node to see images.
  request.converts_edges = true;
  request.rules.tuned = [key, label, others = request.rules.tuned](const Node& node, const Target& target) {
    return problem_key(node, target) == key ? label : others(node, target);
  };
  return {label, candidate.estimate_us, std::move(request)};
}

// Lets the device compile in parallel.
void compile_together(Context& context, const Graph& graph, const std::vector<Entrant>& entrants) {
  try {
    std::vector<GeneratedKernel> kernels;
    for (const Entrant& entrant : entrants) {
      const auto plan = make_plan(graph, context.capabilities(), context.options, entrant.request);
      std::ranges::move(generate_kernels(*plan), std::back_inserter(kernels));
    }
    context.pipelines.acquire(kernels);
  } catch (const Error&) {
    return;  // The entrant at fault will fail again when it is measured, and only it is dropped.
  }
}

// The first entrant is the untuned choice.
void compete(const std::shared_ptr<Context>& context, const Trial& trial, const std::vector<Entrant>& entrants,
             TuningProgress& progress) {
  const bool logs = context->options.debug.integer("tune_log", 0) != 0;
  compile_together(*context, trial.graph(), entrants);
  for (const Entrant& entrant : entrants) {
    poll_interrupt();
    const auto [microseconds, fault] = trial.measure(context, entrant.request);
    if (logs) {
      const std::string result = fault.empty() ? text("measured {:.1f} us", microseconds) : "rejected: " + fault;
      std::fputs(text("tune | {} | {} | estimate {:.1f} us | {}\n", progress.problem, entrant.label,
                      entrant.estimate_us, result)
                     .c_str(),
                 stderr);
    }
    ++(fault.empty() ? progress.timed : progress.rejected);
    if (!fault.empty()) continue;
    if (progress.winner.empty()) progress.untuned_us = microseconds;
    if (progress.winner.empty() || microseconds < std::min(progress.tuned_us, kClearWin * progress.untuned_us)) {
      progress.winner = entrant.label;
      progress.tuned_us = microseconds;
    }
  }
}

}  // namespace

void tune_nodes(const std::shared_ptr<Context>& context, const Graph& graph, const PlanRequest& request,
                Winners& winners) {
  const std::unique_ptr<Plan> plan = make_plan(graph, context->capabilities(), context->options, request);
  // Backwards, so that a node's helpers, which follow it, are tuned before it is.
  std::vector<std::pair<std::string, const Choice*>> problems;
  std::set<std::string> seen;
  for (auto choice = plan->choices.rbegin(); choice != plan->choices.rend(); ++choice) {
    if (choice->selection.usable.size() < 2) continue;
    std::string key = problem_key(*choice->node, plan->target);
    // An empty winner records that no candidate passed. One that names no candidate is stale.
    const std::optional<std::string> winner = winners.find(key);
    const bool is_settled = winner && (winner->empty() || *winner == label_of(choice->selection.winner()));
    if (!is_settled && seen.insert(key).second) problems.emplace_back(std::move(key), &*choice);
  }

  const std::int64_t count = context->options.debug.integer("tune_candidates", kUsualCandidates);
  int done = 0;
  for (const auto& [key, choice] : problems) {
    std::vector<Entrant> entrants;
    for (const Candidate* candidate : most_promising(choice->selection.usable, count)) {
      entrants.push_back(entrant_of(*candidate, key, request));
    }
    TuningProgress progress = {++done, static_cast<int>(problems.size()), problem_name(*choice->node)};
    compete(context, Trial::of_node(*choice->node, plan->graph), entrants, progress);
    winners.add(key, progress.winner);
    report_tuning_progress(progress);
  }
}

void tune_storage(const std::shared_ptr<Context>& context, const std::shared_ptr<const Graph>& graph,
                  const PlanRequest& request, Winners& winners) {
  std::vector<Entrant> entrants = {{"buffer", 0, request}, {"image", 0, request}};
  entrants[0].request.storage = Storage::Buffer;
  entrants[1].request.storage = Storage::Image;
  for (Entrant& entrant : entrants) entrant.request.check_indices = false;
  if (request.storage == Storage::Image) std::swap(entrants[0], entrants[1]);
  TuningProgress progress = {1, 1, "storage"};
  compete(context, Trial::of_graph(graph), entrants, progress);
  winners.add(storage_key({context->capabilities(), context->options, *graph}), progress.winner);
  report_tuning_progress(progress);
}

}  // namespace recurra::gpu
