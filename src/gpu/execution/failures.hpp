#pragma once

#include <cstdint>
#include <string>

#include "gpu/codegen/launch.hpp"
#include "gpu/device/device.hpp"

namespace recurra::gpu {

/// The mailbox, as dialect/failures.h writes it.
struct FailureReport {
  std::uint32_t kind = 0;  ///< A Failure.
  std::uint32_t site = 0;  ///< Among the plan's choices.
  std::int64_t value = 0;
  std::uint32_t position = 0;
  std::uint32_t bound = 0;

  Failure failure() const { return static_cast<Failure>(kind); }
};

/// What an error needs to know of a node.
struct FailureSite {
  std::string name;
  std::int64_t steps = 0;  ///< Of a recurrence.
};

FailureSite failure_site(const Node& node);
[[noreturn]] void raise_failure(const FailureReport& report, const FailureSite& site);

/// A device on which a wait between workgroups has run out gets no more such kernels from this process.
void remember_stall(const Capabilities& device);
/// Why kernels that may stall are ruled out on `device`, or nothing.
std::string stall_refusal(const Capabilities& device);

}  // namespace recurra::gpu
