#pragma once

#include <deque>

#include "import/common/control_flow.hpp"
#include "import/tflite/program.hpp"

namespace recurra::tflite {

/// One version of a TensorFlow tensor list. Setting an item makes a new version that points back at this one.
struct TensorList {
  std::int64_t size = 0;
  Dims item_shape;  ///< -1 where it is not known.
  Value stacked;    ///< The items that were never set, or absent for zeros.
  const TensorList* earlier = nullptr;
  std::int64_t index = 0;
  Value item;
};

/// One trace of a Program.
struct Tracer {
  std::vector<Value> call(int subgraph, std::span<const Value> arguments);
  /// There is an argument for each input.
  std::vector<Value> call(const Subgraph& called, std::span<const Value> arguments);

  Builder& builder;
  const Program& program;
  std::vector<Value> variables;  ///< As they are at this point of the run.
  std::deque<TensorList> lists;
  TraceBudget budget;
};

/// From the integers that a quantised tensor stores to its real values, and back. Other tensors are only cast.
Value to_real(Builder& builder, const Tensor& tensor, const Value& stored);
Value to_stored(Builder& builder, const Tensor& tensor, const Value& real);

}  // namespace recurra::tflite
