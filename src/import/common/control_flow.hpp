#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "graph/builder.hpp"

// Branches and loops become straight-line work here, for both importers.

namespace recurra {

/// Bounds one trace, however its loops nest. Spend once for each operator that is lowered and each trip of a loop.
class TraceBudget {
 public:
  void spend(std::int64_t operators = 1);

 private:
  std::int64_t spent_ = 0;
};

/// Whether two values have one type and one shape.
bool are_alike(const Value& a, const Value& b);

/// The truth of a tensor of one element. Unless it is a constant, the plan then depends on it.
bool read_condition(Builder& builder, const Value& condition);

/// Traces the branch for a true or a false condition, and gives its results.
using BranchTracer = std::function<std::vector<Value>(bool condition)>;

/// A condition computed from float data changes from call to call, so it is better left on the device. For one of
/// those, traces both branches and selects between their results, provided that they match, and neither can fail
/// or needs the host to read a value.
/// Otherwise gives nothing, and the caller traces the branch that read_condition() names.
std::optional<std::vector<Value>> select_between_branches(Builder& builder, const Value& condition,
                                                          const BranchTracer& trace_branch);

/// Traces trip number `trip` from the state that the trip before left, and gives the condition for the next one.
using TripTracer = std::function<Value(std::int64_t trip)>;

/// Unrolls a loop and returns the number of trips that it makes. An absent condition is true.
///
/// Where conditions depend on data, trips are traced ahead in blocks that double, and the host reads once a block.
/// So `trace_trip` may be called past the end: keep each trip's results, and use those of the trips that were made.
/// A trip that failed may be traced again.
std::int64_t unroll_loop(Builder& builder, std::optional<std::int64_t> most_trips, const Value& first_condition,
                         const TripTracer& trace_trip);

}  // namespace recurra
