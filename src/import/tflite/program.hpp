#pragma once

#include <schema_generated.h>

#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "import/common/model.hpp"

// A TFLite file once it is checked: every index is in range, every tensor is written before it is read, and
// subgraphs call one another to a bounded depth.

namespace recurra::tflite {

constexpr int kAbsent = -1;

struct Lowering;

/// real = (stored - zero_point) * scale, with one pair for all or one for each position of `axis`.
struct Quantization {
  std::vector<float> scales;
  Dims zero_points;
  int axis = 0;

  explicit operator bool() const { return !scales.empty(); }
};

/// While a model is traced, a quantised tensor holds its real values and a complex one has a last axis of size 2.
/// A resource or a list is a constant Int32 scalar that numbers it.
struct Tensor {
  const file::Tensor* source = nullptr;
  std::string name;
  DataType stored_type = DataType::Float32;
  Dims shape;  ///< Binding only for constants and variables.
  Quantization quantization;
  ConstantPtr constant;
  int variable = kAbsent;  ///< Among Program::variables.

  DataType type() const { return quantization ? DataType::Float32 : stored_type; }
  bool is_complex() const { return source->type() == file::TensorType::COMPLEX64; }
};

struct Operator {
  const file::Operator* source = nullptr;
  const Lowering* lowering = nullptr;
  std::string_view kind;    ///< "CONV_2D".
  std::string label;        ///< The kind, and the first output's name.
  std::vector<int> inputs;  ///< Optional ones may be kAbsent.
  std::vector<int> outputs;
  std::vector<int> subgraphs;  ///< Those that it calls.
  int resource = kAbsent;      ///< Of a VAR_HANDLE, among Program::resources.

  /// Options that the file leaves out have their defaults.
  template <class Options>
  const Options& options() const {
    const Options* given = source->options_as<Options>();
    return given ? *given : *static_cast<const Options*>(empty_table());
  }
  static const void* empty_table();
};

struct Subgraph {
  std::vector<Tensor> tensors;
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<Operator> operators;
};

/// A resource variable. One that only its initialiser assigns is a constant, and not state.
struct Resource {
  Variable contents;       ///< Without an initial value if nothing tells its shape.
  int variable = kAbsent;  ///< Among Program::variables, if it is state.
};

struct Program {
  ModelBytes bytes;
  const file::Model* source = nullptr;
  std::map<int, Subgraph> subgraphs;  ///< Number 0, and those that it can reach.
  std::vector<Variable> variables;
  std::vector<Resource> resources;
};

/// Bounds what loading may allocate. Many tables can point at the same bytes, so a small file could ask for any amount.
class LoadBudget {
 public:
  explicit LoadBudget(std::size_t file_bytes);
  void spend(std::int64_t elements);

 private:
  std::int64_t limit_;
  std::int64_t spent_ = 0;
};

/// An absent vector is an empty one.
template <class Item>
std::vector<Item> items(const flatbuffers::Vector<Item>* vector) {
  std::vector<Item> result(vector ? vector->size() : 0);
  // The verifier does not promise that 8-byte items are aligned.
  if (!result.empty()) std::memcpy(result.data(), vector->Data(), result.size() * sizeof(Item));
  return result;
}
Dims dims_of(const flatbuffers::Vector<std::int32_t>* vector);
/// The start of a name, with a question mark for each byte that is not part of printable UTF-8.
std::string name_of(const flatbuffers::String* name);

Program read_program(ModelBytes bytes);
/// Fills in `variables`, `resources`, and the numbers that refer to them.
void find_variables(Program& program, LoadBudget& budget);

}  // namespace recurra::tflite
