#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "gpu/execution/failures.hpp"
#include "gpu/execution/placement.hpp"

namespace recurra::gpu {

/// Commands that go to the device together.
struct Submission {
  std::vector<Command> commands;
  std::vector<int> reports;  ///< For each command but the barriers, which of the program's reports tells of it.
  double estimate_us = 0;
};

/// One for each of the plan's launches.
std::vector<GeneratedKernel> generate_kernels(const Plan& plan);

/// A plan with its pipelines and memory, as commands. It needs nothing of the plan once it is made.
class Program {
 public:
  Program(const Plan& plan, const OuterMemory& outer, Context& context);

  /// Never empty, though a submission may be.
  const std::vector<Submission>& submissions() const { return submissions_; }
  const LaunchReport& report(int index) const { return reports_[index]; }
  std::int64_t memory_bytes() const { return memory_.own_bytes; }

  /// After a run: what a kernel reported, if any did. The mailbox is then empty again.
  std::optional<FailureReport> take_failure();
  [[noreturn]] void raise(const FailureReport& report) const { raise_failure(report, sites_.at(report.site)); }

 private:
  class Writer;

  PlanMemory memory_;
  Location mailbox_;
  std::vector<Submission> submissions_;
  std::vector<LaunchReport> reports_;
  std::map<std::uint32_t, FailureSite> sites_;
};

}  // namespace recurra::gpu
