#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <span>
#include <vector>

#include "recurra/session.hpp"
#include "runtime/fork_safe_mutex.hpp"
#include "runtime/plan.hpp"

namespace recurra {

/// A session's recent plans, bounded in number and in memory. Thread-safe.
///
/// A trace is deterministic, so the plans of one set of shapes form a tree: those that agree on their first guards
/// have the same next probe. A search walks down that tree and runs each probe at most once.
class PlanCache {
 public:
  PlanCache(std::int64_t plan_limit, std::int64_t byte_limit) : plan_limit_(plan_limit), byte_limit_(byte_limit) {}

  /// The plan for a call, found without allocating. If there is none, `answered` gets the guards that the search
  /// has settled, for the Tracer.
  std::shared_ptr<Plan> find(Arguments arguments, Transfers transfers, std::vector<Guard>& answered);
  /// Drops the plans that were used longest ago, but never this one.
  void insert(std::shared_ptr<Plan> plan);
  /// Returns whether there was anything to drop.
  bool clear();
  CacheReport report();

 private:
  template <class Predicate>
  std::shared_ptr<Plan> use_first(Predicate matches);

  std::int64_t plan_limit_;
  std::int64_t byte_limit_;
  ForkSafeMutex mutex_;
  std::list<std::shared_ptr<Plan>> plans_;  ///< Most recently used first.
  std::int64_t plans_made_ = 0;
};

}  // namespace recurra
