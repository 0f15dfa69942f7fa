#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "graph/constant.hpp"

// An ONNX model after loading: names are resolved, functions inlined, attributes checked and nodes in order.

namespace recurra::onnx {

struct Operator;
struct Block;

/// Stands for a name. Slots are numbered through the whole model, so a nested block reads outer ones directly.
using Slot = std::int32_t;
constexpr Slot kNoSlot = -1;

/// A tensor stored in the model.
struct Literal {
  DataType type = DataType::Float32;
  Dims shape;
  ConstantPtr data;
};

struct Attribute {
  using Content = std::variant<std::int64_t, float, std::string, Dims, std::vector<float>, std::vector<std::string>,
                               Literal, std::shared_ptr<Block>>;
  std::string name;
  Content content;
};

/// A node.
struct Step {
  const Operator* op = nullptr;
  std::string name;
  int opset = 0;
  std::vector<Slot> inputs;  ///< kNoSlot for one that is left out, here and in `outputs`.
  std::vector<Slot> outputs;
  std::vector<Attribute> attributes;
};

/// A graph: the model's own, a branch, or a loop's body.
struct Block {
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::vector<TensorInfo> declared_inputs;
  std::vector<TensorInfo> declared_outputs;
  std::vector<Step> steps;
  std::vector<Slot> outer_reads;  ///< What it reads and no step of its own writes.
};

struct Program {
  Block main;                     ///< Its inputs are the required ones, then those with a default.
  std::vector<Literal> literals;  ///< One for each slot, without data unless the model stores its value.
};

/// Every slot that a step reads, those of its nested blocks included.
std::vector<Slot> reads_of(const Step& step);

/// Puts each step after those that it reads, and sets `outer_reads`. Nested blocks must be ordered already.
/// Fails on a cycle.
void order_steps(Block& block);

}  // namespace recurra::onnx
