#include "runtime/plan_cache.hpp"

#include <algorithm>

namespace recurra {
namespace {

/// Whether `plan` has passed the same guards as `passed`, and then expects `result`.
bool continues(const Plan& plan, std::span<const Guard> passed, std::span<const std::byte> result) {
  const std::vector<Guard>& guards = plan.guards();
  return guards.size() > passed.size() && guards[passed.size()].expects(result) &&
         std::equal(passed.begin(), passed.end(), guards.begin(), [](const Guard& ours, const Guard& theirs) {
           return ours.expected == theirs.expected || ours.expects(theirs.expected->bytes());
         });
}

}  // namespace

template <class Predicate>
std::shared_ptr<Plan> PlanCache::use_first(Predicate matches) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(plans_, [&](const auto& plan) { return matches(*plan); });
  if (found == plans_.end()) return nullptr;
  plans_.splice(plans_.begin(), plans_, found);
  return plans_.front();
}

std::shared_ptr<Plan> PlanCache::find(Arguments arguments, Transfers transfers, std::vector<Guard>& answered) {
  const auto fits = [&](const Plan& plan) { return plan.has_shapes_of(arguments, transfers); };
  if (auto plan = use_first([&](const Plan& other) { return fits(other) && other.is_witnessed(arguments); })) {
    return plan;
  }
  std::shared_ptr<Plan> plan = use_first(fits);
  for (std::size_t depth = 0; plan && depth < plan->guards().size(); ++depth) {
    // Keeps the probe alive when the search moves on to another plan.
    const std::shared_ptr<Plan> current = plan;
    const Guard& guard = current->guards()[depth];
    if (current->is_witnessed(guard, arguments)) continue;
    const Program::Lease lease = guard.probe->run(arguments);
    const std::span<const std::byte> result = lease.unclaimed_output(0);
    if (guard.expects(result)) continue;

    const auto passed = std::span(current->guards()).first(depth);
    plan = use_first([&](const Plan& other) { return fits(other) && continues(other, passed, result); });
    if (plan) continue;
    answered.assign(passed.begin(), passed.end());
    answered.push_back({guard.probe, guard.probe->keep(result)});
  }
  return plan;
}

void PlanCache::insert(std::shared_ptr<Plan> plan) {
  std::list<std::shared_ptr<Plan>> dropped;  // Destroyed after the lock is released.
  const std::lock_guard lock(mutex_);
  ++plans_made_;
  auto first_dropped = plans_.begin();
  // The newest plan's memory does not count, so that a large one does not push out all the small ones.
  for (std::int64_t kept = 1, bytes = 0; kept < plan_limit_ && first_dropped != plans_.end(); ++kept, ++first_dropped) {
    bytes += (*first_dropped)->memory_bytes();
    if (bytes > byte_limit_) break;
  }
  dropped.splice(dropped.end(), plans_, first_dropped, plans_.end());
  plans_.push_front(std::move(plan));
}

bool PlanCache::clear() {
  std::list<std::shared_ptr<Plan>> dropped;
  const std::lock_guard lock(mutex_);
  dropped.swap(plans_);
  return !dropped.empty();
}

CacheReport PlanCache::report() {
  const std::lock_guard lock(mutex_);
  CacheReport report{.plans = std::ssize(plans_), .plans_made = plans_made_};
  for (const auto& plan : plans_) report.bytes += plan->memory_bytes();
  return report;
}

}  // namespace recurra
