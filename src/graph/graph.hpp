#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graph/constant.hpp"
#include "graph/primitives.hpp"
#include "graph/view.hpp"

namespace recurra {

using TensorId = std::int32_t;
constexpr TensorId kNoTensor = -1;

enum class Role : std::uint8_t {
  Temporary,   // Lives in the arena.
  Constant,    // Known before the run.
  Input,       // Never written.
  Output,      // Wholly written by nodes. Later nodes may read it.
  Persistent,  // Device memory that outlives a run, such as the state of streams. Written only by Scatter.
};

/// Flat storage. Shapes belong to the views of it.
struct Tensor {
  Element element = Element::F32;
  std::int64_t count = 0;
  Role role = Role::Temporary;
  ConstantPtr constant;

  std::int64_t bytes() const { return count * static_cast<std::int64_t>(byte_size(element)); }
};

/// A view of a tensor. The default one is an absent input or output.
struct Value {
  TensorId tensor = kNoTensor;
  DataType type = DataType::Float32;  ///< The model's type. Back ends look only at element().
  View view;

  explicit operator bool() const { return tensor != kNoTensor; }
  Element element() const { return element_of(type); }
  const Dims& shape() const { return view.shape; }
  int rank() const { return view.rank(); }
  std::int64_t count() const { return view.count(); }
  bool operator==(const Value&) const = default;
};

struct Node {
  Primitive primitive;
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  std::vector<std::string_view> origins;  ///< Names of the model's nodes that it covers. The Model owns the text.
};

/// Straight-line work on tensors of known shapes, in an order that can run.
///
/// As built, each tensor has one writer. After the passes several nodes may write disjoint parts of a tensor, and
/// a node may read one part while it writes another. No element is written twice or read before it is written.
/// No node has only empty outputs, though inputs may be empty.
struct Graph {
  std::vector<Tensor> tensors;
  std::vector<Node> nodes;
  std::vector<Value> inputs;         ///< Each is the whole of its own Input tensor, dense.
  std::vector<Value> outputs;        ///< Each is the whole of its own Output tensor, dense.
  std::vector<TensorId> persistent;  ///< In the order in which a back end is given their memory.

  const Tensor& tensor(const Value& value) const { return tensors[value.tensor]; }
  bool is_constant(const Value& value) const { return tensor(value).role == Role::Constant; }
};

/// The node's sizes for people: "[8, 64] x [64, 32] -> [8, 32]", "lstm 2x1, input 257, hidden 128, batch 1, 9 steps".
std::string describe_sizes(const Node& node);
/// One line a node, for debugging.
std::string to_string(const Graph& graph);

}  // namespace recurra
