#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "graph/graph.hpp"

namespace recurra {

/// Runs graphs for a Builder. The runtime supplies it, so that the kernels are the only evaluator.
class TraceHost {
 public:
  virtual ~TraceHost() = default;
  /// Runs a graph that has no inputs, and returns its outputs.
  virtual std::vector<ConstantPtr> fold(const Graph& graph) = 0;
  /// The one output of `probe` for the current feeds. `probe` has the inputs of the graph being built.
  /// The plan is then good only for feeds that give the same output.
  /// A `speculative` probe may hold work that the model would never do, so a bad index in it is no error.
  virtual ConstantPtr read(Graph probe, bool speculative) = 0;
};

/// What Builder::recurrence takes and gives for each cell.
struct CellState {
  Value h;
  Value c;
};

struct RecurrenceResult {
  Value y;
  std::vector<CellState> states;
};

/// Builds a Graph for known input shapes. It checks types and shapes, folds what is constant, reuses equal nodes,
/// and looks through copies, so that a slice of a concatenation is a view of the original.
///
/// A result's strides are the builder's choice: it follows the memory order of the operands.
class Builder {
 public:
  explicit Builder(TraceHost& host);
  ~Builder();
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  Value input(DataType type, Dims shape);
  Value persistent(DataType type, Dims shape);
  /// Ends the graph. Work that neither `outputs` nor a persistent tensor needs is dropped.
  Graph finish(std::span<const Value> outputs);
  const Graph& graph() const;
  /// Names the model's node that further work belongs to. The text must outlive the graph.
  void set_origin(std::string_view name);

  Value constant(DataType type, Dims shape, ConstantPtr data);
  Value scalar(DataType type, double value);
  Value integers(const Dims& values, DataType type = DataType::Int64);
  Value floats(std::span<const float> values, Dims shape);
  bool is_constant(const Value& value) const;

  /// The same value as a constant. Unless it is one already, the host reads it and the plan depends on it.
  Value known(const Value& value, bool speculative = false);
  /// While reads are off, known() fails where the host would have to read. Returns the setting that was in force.
  bool allow_reads(bool allowed);
  /// known(), in row-major order. For shapes, axes and conditions.
  Dims read_integers(const Value& value);
  std::vector<float> read_floats(const Value& value);
  /// known(), for a Cell. An absent value gives absent weights.
  Weights weights(const Value& value);

  /// One ScalarOp, with broadcasting, in the operands' common DataType: narrow integers wrap, unsigned ones compare,
  /// divide and shift as unsigned, and comparisons give Bool. Fp16 and double compute as fp32.
  Value apply(ScalarOp op, const Value& a, const Value& b = {}, const Value& c = {});
  /// As C's conversions, with non-zero for Bool and rounding for Float16.
  Value cast(const Value& value, DataType type);
  /// A view where strides can serve, else a copy.
  Value reshape(const Value& value, const Dims& shape);
  /// A copy whose axes lie in memory in `order`, outermost first. No copy if they already do, without gaps.
  Value with_layout(const Value& value, const Dims& order);
  Value concat(std::span<const Value> values, std::int64_t axis);
  /// `value` with `before` and `after` copies of the scalar `fill` round each axis. `order` is as with_layout's.
  Value pad(const Value& value, const Dims& before, const Dims& after, const Value& fill, const Dims& order = {});

  /// Drops `axes`.
  Value reduce(Reduction reduction, const Value& value, const Dims& axes);
  /// Operands are as MatMul lists them, of any numeric type. Integer products are exact.
  Value contract(const Value& a, const Value& b, int batch_rank, int depth_rank);
  /// data is [outer..., indexed...], with one index tensor for each indexed axis. `outer` and the indices broadcast
  /// together to the result's shape. Constant indices that strides can express give a view.
  Value gather(const Value& data, std::span<const Value> indices);
  /// `target` is the view of `data` that gather() would take to read what this writes. `data` must be a whole dense
  /// tensor (see dense()). A persistent one is updated in place.
  Value scatter(const Value& data, const Value& target, std::span<const Value> indices, const Value& updates,
                Combine combine = Combine::Replace);
  /// The same elements as the whole of a row-major tensor.
  Value dense(const Value& value);
  /// The first `count` along the last axis: their values, then their positions.
  std::pair<Value, Value> sort(const Value& value, std::int64_t count, bool descending);
  /// Along the last axis.
  Value accumulate(Reduction reduction, const Value& value);
  /// Shapes are as Recurrence lists them. `initial` is empty or has an entry for each cell.
  RecurrenceResult recurrence(Recurrence stack, const Value& x, const Value& lengths,
                              std::span<const CellState> initial);

  /// For passes that rebuild a graph: a new Temporary tensor, dense, and a node that writes such tensors.
  /// The node is taken as it is, with no checks or folding.
  Value temporary(DataType type, Dims shape);
  void append(Node node);
  /// For a node that stands for many of the model's. The texts must outlive the graph.
  void set_origins_of_last_node(std::vector<std::string_view> names);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace recurra
