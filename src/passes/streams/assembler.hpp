#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/graph.hpp"
#include "passes/streams/stream_graph.hpp"

namespace recurra::streams {

/// Where the instances of one of the frame's tensors lie, a row each. With a stride of zero all share one.
struct Rows {
  TensorId tensor = kNoTensor;
  std::int64_t offset = 0;
  std::int64_t stride = 0;

  Rows from(std::int64_t row) const { return {tensor, offset + row * stride, stride}; }
  /// `view` of each of `count` rows, along a new first axis.
  Value lift(DataType type, View view, std::int64_t count) const;
  Value lift(const Value& value, std::int64_t count) const { return lift(value.type, value.view, count); }
};

/// Writes a graph of many rows, and its edges as stream_graph.hpp describes them. Constants keep the frame's ids.
class Assembler {
 public:
  Assembler(const Graph& frame, std::span<const StateLink> links, std::int64_t frames, std::int64_t rows,
            std::int64_t slots);
  Graph finish() &&;

  const Graph& frame() const { return frame_; }
  /// For each of the frame's tensors. At first only constants and the inputs that are fed have a place.
  std::vector<Rows>& places() { return places_; }

  Rows allocate(Element element, std::int64_t elements, std::int64_t rows);
  Value temporary(DataType type, Dims shape);
  void add(Node node) { graph_.nodes.push_back(std::move(node)); }
  void copy(Value from, Value to) { add({Copy{}, {std::move(from)}, {std::move(to)}}); }
  /// The whole of a new row-major tensor.
  Value dense_copy(const Value& value);

  Rows load_state(std::size_t link);
  void store_state(std::size_t link, const Rows& state);

 private:
  Value add_tensor(Role role, DataType type, Dims shape);
  /// [rows, elements, slots] of a link's persistent tensor, and the slots that index its last axis.
  std::pair<Value, Value> slot_access(std::size_t link, bool writes) const;

  const Graph& frame_;
  std::span<const StateLink> links_;
  std::int64_t frames_;
  std::int64_t rows_;
  std::int64_t slots_;
  Graph graph_;
  std::vector<Rows> places_;
};

/// The frame's outputs that are not state.
std::vector<Value> visible_outputs(const Graph& frame, std::span<const StateLink> links);

}  // namespace recurra::streams
