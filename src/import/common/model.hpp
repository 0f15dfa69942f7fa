#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/builder.hpp"
#include "recurra/reports.hpp"
#include "recurra/types.hpp"

namespace recurra {

/// A model file's bytes. Weights point into them.
struct ModelBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
  std::optional<std::filesystem::path> path;  ///< External data is found from it. Absent for a model given as bytes.
  /// An importer may shift weights into alignment in place instead of copying them. It lists them in Model::shifts.
  bool writable = false;
};

/// `size` bytes of a file, from `offset`, were rotated toward its start by `distance`.
struct Shift {
  std::size_t offset = 0;
  std::size_t size = 0;
  std::size_t distance = 0;
};

/// State that a model carries from one call to the next by itself.
struct Variable {
  std::string name;
  DataType type = DataType::Float32;
  Dims shape;
  ConstantPtr initial;
};

/// A parsed and checked model. Immutable, so threads share it.
class Model {
 public:
  virtual ~Model() = default;

  /// Lowers the model for the given values: one for each of `inputs`, `overridable` (absent for the default) and
  /// `variables`. Returns one for each of `outputs`, then each variable's next value.
  /// Branches are chosen and loops unrolled here, so the graph is straight-line.
  virtual std::vector<Value> trace(Builder& builder, std::span<const Value> values) const = 0;

  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> overridable;  ///< Inputs that have a default.
  std::vector<TensorInfo> outputs;
  std::vector<Variable> variables;
  ModelMetadata metadata;
  std::vector<Shift> shifts;
};

ModelBytes read_model_file(const std::filesystem::path& path);
/// The file as it was before `model` was imported from `bytes`.
std::vector<std::byte> original_contents(std::span<const std::byte> bytes, const Model& model);
/// Tells ONNX from TFLite by content. One error lists every operator that cannot run.
std::shared_ptr<const Model> import_model(ModelBytes file);

std::shared_ptr<const Model> import_onnx(ModelBytes file);
std::shared_ptr<const Model> import_tflite(ModelBytes file);

/// The operators that each importer accepts, sorted.
std::vector<std::string> onnx_operators();
std::vector<std::string> tflite_operators();

}  // namespace recurra
