#pragma once

#include <cstdint>

#include "cpu/step.hpp"

// Estimates of time. They choose how many threads to use, and let device="auto" compare the CPU with a GPU.

namespace recurra::cpu {

/// The least that a thread's share of a step of a recurrence must take, for the sharing to pay.
constexpr double kLeastStepShareUs = 1.5;

/// What it costs threads that are awake to start on shared work and to wait for each other.
double handover_us(int threads);
double expression_us(const Expression& expression, std::int64_t elements);

/// On one thread.
struct CellCost {
  double input_us;  ///< Of the input product of a chunk of steps.
  double step_us;
};
CellCost cell_cost(const Cell& cell, std::int64_t rows, std::int64_t chunk_steps, Precision precision);

/// On one thread.
double node_us(const Graph& graph, const Node& node, Precision precision);
/// With the threads of `options`.
double graph_us(const Graph& graph, const StepOptions& options);

}  // namespace recurra::cpu
