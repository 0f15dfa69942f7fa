#pragma once

#include <cstddef>
#include <vector>

#include "graph/builder.hpp"
#include "runtime/argument.hpp"
#include "runtime/guard.hpp"
#include "runtime/interrupt_timer.hpp"

namespace recurra {

class Engine;

/// A model lowered for the arguments of one call.
struct Trace {
  /// Through find_recurrences(), not yet fused. Its outputs are the model's, then each variable's next value.
  Graph graph;
  std::vector<std::size_t> slots;  ///< The argument that each input takes: those that are present, in order.
  std::vector<Guard> guards;
};

/// The TraceHost for one call: it folds through the session's cache, and answers reads from the call's arguments.
class Tracer final : public TraceHost {
 public:
  /// `answered` are the first guards, if an earlier trace of these shapes has them and they hold for `arguments`.
  /// A pass that only folds needs no arguments.
  explicit Tracer(Engine& engine, Arguments arguments = {}, std::vector<Guard> answered = {});

  /// Call it once.
  Trace trace();

  std::vector<ConstantPtr> fold(const Graph& graph) override;
  ConstantPtr read(Graph probe, bool speculative) override;
  Graph with_recurrences(Graph graph) override;

 private:
  Engine& engine_;
  Arguments arguments_;
  std::vector<std::size_t> slots_;
  std::vector<Guard> guards_;
  std::size_t reads_ = 0;
  InterruptTimer timer_;  ///< Unrolling a long loop takes a while, and folds or reads at every trip.
};

}  // namespace recurra
