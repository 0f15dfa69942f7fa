#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/argument.hpp"
#include "runtime/program.hpp"
#include "runtime/signature.hpp"

namespace recurra {

/// Computes a value that a trace had to know, from the arguments of any call of the same shapes. Thread-safe.
class Probe {
 public:
  /// `graph` is as TraceHost::read gets it, and `slots` says which argument each of its inputs takes.
  Probe(Graph graph, std::span<const std::size_t> slots, bool speculative, DeviceChooser& devices, TraceHost& host);

  /// As built, with only the inputs that it reads.
  const Graph& graph() const { return graph_; }
  /// The argument that each of those takes.
  const std::vector<std::size_t>& slots() const { return program_->slots(); }
  bool is_speculative() const { return speculative_; }
  /// Shape arithmetic or weights, which run on the CPU. All else runs on the session's device.
  bool is_on_host() const { return on_host_; }
  Program& program() const { return *program_; }

  /// Runs it. The result, as elements, is the lease's unclaimed_output(0).
  Program::Lease run(Arguments arguments) const;
  /// An output of run(), to keep.
  ConstantPtr keep(std::span<const std::byte> result) const;

 private:
  Graph graph_;
  bool speculative_;
  bool on_host_;
  std::unique_ptr<Program> program_;
};

/// A trace is right for the calls on which each of its probes, in order, gives what it gave then.
struct Guard {
  std::shared_ptr<const Probe> probe;
  ConstantPtr expected;

  bool expects(std::span<const std::byte> result) const;
  bool holds(Arguments arguments) const { return expects(probe->run(arguments).unclaimed_output(0)); }
  /// What the host reads, for explain().
  std::string describe(const Signature& signature) const;
};

}  // namespace recurra
