#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graph/builder.hpp"
#include "graph/hasher.hpp"

namespace recurra {

/// No tensor has more elements, so that sizes in bytes and sums of sizes are far from overflow.
constexpr std::int64_t kMostElements = std::int64_t{1} << 34;
/// No operand has more, counting broadcasts and windows: it bounds the work of one node.
constexpr std::int64_t kMostOperandElements = std::int64_t{1} << 42;
/// No larger value is computed or read while a model is traced.
constexpr std::int64_t kMostTracedElements = std::int64_t{1} << 28;

/// An output for Recorder::emit, which gives it its tensor.
inline Value new_output(DataType type, View view) { return {0, type, std::move(view)}; }

/// The graph under a Builder. It takes nodes that are already checked, and folds, reuses or records each one.
class Recorder {
 public:
  explicit Recorder(TraceHost& host) : host_(host) {}

  Graph& graph() { return graph_; }
  TraceHost& host() const { return host_; }
  void set_origin(std::string_view name) { origin_ = name; }

  Value add_tensor(DataType type, View view, Role role);
  Value constant(DataType type, View view, ConstantPtr data);
  /// A scalar, from its bits as a Literal term has them.
  Value literal(DataType type, std::int64_t bits);
  /// Zero, broadcast. It also serves for every empty result.
  Value zeros(DataType type, const Dims& shape);

  /// The same elements where they were first written, as far as views can follow the copies that moved them.
  Value resolve(Value value);
  /// Has resolve() stop at this value's tensor, whose layout was asked for.
  void keep_layout(const Value& value);

  /// Adds work on resolved inputs, and returns its outputs. They come from new_output(), or are absent. Each
  /// is the whole of a new tensor, except that a Copy's outputs make up one together.
  std::vector<Value> emit(Primitive primitive, std::vector<Value> inputs, std::vector<Value> outputs);
  Value emit_one(Primitive primitive, std::vector<Value> inputs, DataType type, View view);
  void append(Node node);

  Value known(const Value& value, bool speculative);
  bool allow_reads(bool allowed) { return std::exchange(reads_allowed_, allowed); }
  Graph finish(std::span<const Value> outputs);

 private:
  static constexpr std::size_t kNoNode = SIZE_MAX;
  /// What resolve() keeps for a tensor.
  struct Trail {
    std::size_t copy = kNoNode;
    std::size_t hint = 0;
  };

  TensorId new_tensor(Tensor tensor);
  TensorId constant_tensor(ConstantPtr data);
  bool can_fold(const Node& node, const std::vector<Tensor>& results) const;
  std::vector<TensorId> fold(Node node, std::vector<Tensor> results);
  std::vector<TensorId> record(Node node, std::vector<Tensor> results);

  TraceHost& host_;
  Graph graph_;
  std::string_view origin_;
  bool reads_allowed_ = true;
  std::vector<Trail> trails_;
  std::size_t copied_pieces_ = 0;
  std::int64_t folded_elements_ = 0;
  std::unordered_map<Digest, TensorId, DigestHash> constants_;
  std::unordered_map<Digest, std::vector<TensorId>, DigestHash> results_;
};

struct Builder::State : Recorder {
  using Recorder::Recorder;
};

}  // namespace recurra
