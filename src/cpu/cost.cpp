#include "cpu/cost.hpp"

#include "cpu/kernels/product.hpp"
#include "cpu/platform/processor.hpp"
#include "cpu/recurrence/division.hpp"

namespace recurra::cpu {
namespace {

// A server core of about 3 GHz.
constexpr double kCyclesPerUs = 3000;
constexpr double kNodeUs = 0.06;
// For each further thread of a node, which starts with none of its operands in its cache.
constexpr double kJoiningUs = 2.5;

double as_double(std::int64_t value) { return static_cast<double>(value); }

std::int64_t lanes() { return product_kernels().lanes; }

/// What a byte costs more where it is not in the core's own cache.
double shared_cache_us() { return has_slow_shared_cache() ? 1 / 35e3 : 1 / 300e3; }

/// The time to read data of which this much is in use at once.
double read_us(double bytes, double working_set) {
  constexpr double kSharedCacheBytes = 24e6;
  // Each cache serves the share that it holds, and the rest comes from further away.
  const auto beyond = [&](double cache) { return working_set > cache ? 1 - cache / working_set : 0; };
  const double own_cache_us = has_slow_shared_cache() ? 1 / 60e3 : 1 / 95e3;
  return bytes * (own_cache_us + beyond(as_double(private_cache_bytes())) * shared_cache_us() +
                  beyond(kSharedCacheBytes) / 50e3);
}

double product_us(std::int64_t rows, std::int64_t depth, std::int64_t columns, Precision precision) {
  constexpr double kVectorsPerCycle = 1.95;
  const double weights = as_double(depth) * as_double(round_up(columns, lanes()));
  const double bytes = weights * (precision == Precision::Fp16 ? 2 : 4);
  const double arithmetic = as_double(rows) * weights / as_double(lanes()) / kVectorsPerCycle / kCyclesPerUs;
  const double reading = read_us(bytes, bytes);
  return std::max(arithmetic, reading) + 0.1 * std::min(arithmetic, reading);
}

double cycles_per_element(const Term& term) {
  using enum ScalarOp;
  if (argument_count(term.op) == 0) return 0;
  if (term.op == Pow || term.op == Remainder || term.op == RoundToHalf || (term.op >= Tan && term.op <= Atan))
    return 25;
  if (term.element == Element::I64) return 1.5;
  const bool transcendental = term.op >= Sqrt && term.op <= Erf;
  return (transcendental ? 10 : 1.5) / as_double(lanes());
}

/// The time to read or write the distinct elements of some values.
double traffic_us(const Graph& graph, const std::vector<Value>& values) {
  double bytes = 0;
  for (const Value& value : values) {
    if (value) bytes += as_double(std::min(value.count(), graph.tensor(value).count)) * sizeof(float);
  }
  return read_us(bytes, 2 * bytes);
}

Division divide(const Recurrence& stack, const Node& node, const StepOptions& options) {
  const Dims& shape = node.inputs[Recurrence::kX].shape();
  return divide_recurrence(stack, shape[0], shape[1], options);
}

struct WorkEstimator {
  const Node& node;
  Precision precision;

  std::int64_t inputs() const { return node.inputs[0].count(); }
  std::int64_t outputs() const { return node.outputs[0].count(); }
  static double scalar_us(std::int64_t elements, double cycles) { return as_double(elements) * cycles / kCyclesPerUs; }

  double operator()(const Map& map) const { return expression_us(map.expression, outputs()); }
  double operator()(const Copy& /*copy*/) const { return as_double(std::ssize(node.inputs)) * kNodeUs / 2; }
  double operator()(const Reduce& reduce) const {
    return expression_us(reduce.prologue, inputs()) + expression_us(reduce.epilogue, outputs());
  }
  double operator()(const MatMul& product) const {
    const auto count = [&](int input, int first, int rank) {
      return element_count(std::span(node.inputs[input].shape()).subspan(first, rank));
    };
    const std::int64_t rows = count(0, 0, product.batch_rank + product.row_rank);
    const std::int64_t depth = count(1, product.batch_rank, product.depth_rank);
    const std::int64_t columns = count(1, product.batch_rank + product.depth_rank, product.column_rank);
    const double cheaper_way =
        std::min(product_us(rows, depth, columns, precision), product_us(columns, depth, rows, precision));
    return cheaper_way + expression_us(product.epilogue, outputs());
  }
  double operator()(const Gather& /*gather*/) const { return scalar_us(outputs(), 0.5); }
  double operator()(const Scatter& /*scatter*/) const { return scalar_us(node.inputs[1].count(), 0.5); }
  double operator()(const Sort& /*sort*/) const { return scalar_us(inputs(), 40); }
  double operator()(const Accumulate& /*accumulate*/) const { return scalar_us(inputs(), 4); }
  double operator()(const Recurrence& stack) const {
    return divide(stack, node, {.precision = precision}).microseconds;
  }
};

double weight_bytes(const Graph& graph, const Node& node, Precision precision) {
  double bytes = 0;
  const auto add = [&](const ConstantPtr& constant, std::int64_t count) {
    if (!constant) return;
    const int each = constant->quantized() != nullptr ? 1 : precision == Precision::Fp16 ? 2 : 4;
    bytes += as_double(count * each);
  };
  if (std::holds_alternative<MatMul>(node.primitive)) {
    for (const Value& input : std::span(node.inputs).first(2)) {
      add(graph.tensor(input).constant, std::min(input.count(), graph.tensor(input).count));
    }
  } else if (const auto* stack = std::get_if<Recurrence>(&node.primitive)) {
    for (const std::vector<Cell>& layer : stack->layers) {
      for (const Cell& cell : layer) {
        add(cell.gates.back().input.constant, std::ssize(cell.gates) * cell.hidden_size * cell.input_size);
        add(cell.gates.back().recurrent.constant, std::ssize(cell.gates) * cell.hidden_size * cell.output_size());
      }
    }
  }
  return bytes;
}

}  // namespace

double handover_us(int threads) { return 0.4 + 0.15 * threads; }

double expression_us(const Expression& expression, std::int64_t elements) {
  double cycles = 1 / as_double(lanes());
  for (const Term& term : expression.terms) cycles += cycles_per_element(term);
  return as_double(elements) * cycles / kCyclesPerUs;
}

CellCost cell_cost(const Cell& cell, std::int64_t rows, std::int64_t chunk_steps, Precision precision) {
  constexpr double kGateCycles = 16;
  constexpr double kStepLatencyUs = 0.06;
  const std::int64_t sums = std::ssize(cell.gates) * round_up(cell.hidden_size, lanes());
  double step_us = kStepLatencyUs + product_us(rows, cell.output_size(), sums, precision) +
                   as_double(rows * sums / lanes()) * kGateCycles / kCyclesPerUs;
  if (cell.projection) step_us += product_us(rows, cell.hidden_size, cell.output_size(), precision);
  return {product_us(rows * chunk_steps, cell.input_size, sums, precision), step_us};
}

double node_us(const Graph& graph, const Node& node, Precision precision) {
  const double work = std::visit(WorkEstimator{node, precision}, node.primitive);
  return kNodeUs + std::max(work, traffic_us(graph, node.inputs) + traffic_us(graph, node.outputs));
}

double graph_us(const Graph& graph, const StepOptions& options) {
  const double cache = as_double(private_cache_bytes());
  double total = 0;
  double cached_weights = 0;
  for (const Node& node : graph.nodes) {
    double microseconds = 0;
    int threads = 1;
    if (const auto* stack = std::get_if<Recurrence>(&node.primitive)) {
      const Division division = divide(*stack, node, options);
      microseconds = kNodeUs + division.microseconds;
      threads = division.threads();
    } else {
      const double alone = node_us(graph, node, options.precision);
      threads = options.threads_for(alone);
      microseconds = threads == 1 ? alone : alone / threads + handover_us(threads);
    }
    // Many threads share cores, caches and a power budget. Sixteen take about twice their share of the time.
    total += microseconds * std::min(1 + (threads - 1) / 16.0, 2.0) + (threads - 1) * kJoiningUs;
    cached_weights += std::min(weight_bytes(graph, node, options.precision), cache);
  }
  // Weights that fit the core's cache node by node, but not together, push each other out on every call.
  return total + (cached_weights > cache ? cached_weights * shared_cache_us() : 0);
}

}  // namespace recurra::cpu
