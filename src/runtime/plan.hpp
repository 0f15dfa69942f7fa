#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "recurra/session.hpp"
#include "runtime/guard.hpp"
#include "runtime/program.hpp"
#include "runtime/tracer.hpp"

namespace recurra {

/// How a session runs every call that has certain shapes and passes certain guards. Thread-safe.
class Plan {
 public:
  /// `trace` was made from `arguments`, and `placed` from its graph. `transfers` is what the choice of device assumed.
  Plan(const Trace& trace, PlacedGraph placed, Arguments arguments, Transfers transfers);

  Program& program() { return program_; }
  const std::vector<Guard>& guards() const { return guards_; }

  bool has_shapes_of(Arguments arguments, Transfers transfers) const;
  /// Whether a guard is sure to hold without running its probe: what it reads is as it was in the trace.
  bool is_witnessed(const Guard& guard, Arguments arguments) const;
  /// The same for all guards at once.
  bool is_witnessed(Arguments arguments) const;

  /// What dropping the plan would free, roughly.
  std::int64_t memory_bytes() const;
  PlanReport report(const Signature& signature, const Executable& executable) const;

 private:
  struct Witness {
    std::size_t slot;
    Array value;
  };

  std::vector<std::optional<Shape>> shapes_;
  Transfers transfers_;
  std::vector<Guard> guards_;
  std::vector<Witness> witnesses_;  ///< The arguments that the host's probes read.
  bool has_device_probes_ = false;
  std::int64_t fixed_bytes_ = 0;
  Program program_;
};

}  // namespace recurra
