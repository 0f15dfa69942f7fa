#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "runtime/engine.hpp"

namespace recurra {

/// What stands behind Bound: an executable that holds a call's inputs from run to run.
class BoundCall {
 public:
  BoundCall(std::shared_ptr<Engine> engine, std::span<const Feed> feeds);

  void set(const Feed& feed);
  void run();
  std::vector<Array> outputs();
  void read(const OutputBuffer& buffer);
  Shape output_shape(std::string_view name);
  PlanReport report();

 private:
  /// Moves to the plan for the present arguments. A failure leaves them as they were.
  void replan();
  /// The input of the present plan that takes `argument` for `slot`, if it has that shape.
  std::optional<std::size_t> input_for(std::size_t slot, const CallArgument& argument) const;
  /// Copies `argument`, to the device if the present plan takes it.
  void store(std::size_t slot, CallArgument argument);
  void download(std::size_t output, void* destination);
  void expect_results() const;

  std::shared_ptr<Engine> engine_;
  std::mutex mutex_;
  /// They point into the executable's input memory where that has the caller's type, and else into `copies_`.
  std::vector<CallArgument> arguments_;
  std::vector<Array> copies_;
  std::shared_ptr<Plan> plan_;
  std::optional<Program::Lease> lease_;
  bool plan_may_be_stale_ = false;
  bool has_results_ = false;
};

}  // namespace recurra
