#pragma once

#include "import/tflite/tracer.hpp"

namespace recurra::tflite {

/// The values of a subgraph's tensors during one call of it.
class Frame {
 public:
  Frame(Tracer& tracer, const Subgraph& subgraph);

  const Tensor& tensor(int index) const { return subgraph_.tensors[index]; }
  Value get(int index);
  /// Converts the value to the tensor's type.
  void set(int index, const Value& value);

 private:
  Tracer& tracer_;
  const Subgraph& subgraph_;
  std::vector<Value> values_;
};

/// What a lowering sees of its operator. Asking for what the file left out is an error.
class Operation {
 public:
  /// With a `part`, complex inputs give only that one: 0 for the real part and 1 for the imaginary.
  Operation(Tracer& owner, Frame& frame, const Operator& op, int part = kAbsent)
      : tracer(owner), builder(owner.builder), source(op), frame_(frame), part_(part) {}

  template <class Options>
  const Options& options() const {
    return source.options<Options>();
  }

  bool has(int input) const { return input < std::ssize(source.inputs) && source.inputs[input] != kAbsent; }
  Value input(int input) const;
  Value input(int input, int rank) const;
  Value optional(int input) const { return has(input) ? this->input(input) : Value(); }
  std::vector<Value> inputs() const;
  /// An input that the host reads: a shape, an axis, a count.
  Dims integers(int input) const { return builder.read_integers(this->input(input)); }
  Dims integers(int input, std::int64_t count) const;
  std::int64_t integer(int input) const { return integers(input, 1)[0]; }
  const Tensor& input_tensor(int input) const;
  const Tensor& output_tensor() const;
  int output_count() const { return static_cast<int>(source.outputs.size()); }

  /// Sets the next output.
  void give(Value value) { results.push_back(std::move(value)); }
  void give(const Value& value, file::Fused activation);
  /// Replaces the state in an input, if that is a variable.
  void update(int input, const Value& value);

  Tracer& tracer;
  Builder& builder;
  const Operator& source;
  std::vector<Value> results;

 private:
  Frame& frame_;
  int part_;
};

/// `matrices` with `entries` on their diagonals.
Value with_diagonal(Builder& builder, const Value& matrices, const Value& entries);
/// A fused activation, as a Cell names it.
Activation to_activation(file::Fused activation);

}  // namespace recurra::tflite
