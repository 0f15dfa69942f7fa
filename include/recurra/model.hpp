#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "recurra/export.h"
#include "recurra/reports.hpp"
#include "recurra/types.hpp"

namespace recurra {

class Model;

/// An ONNX or TFLite file, parsed and checked. Copies, and the sessions made from it, share its weights.
class RECURRA_API LoadedModel {
 public:
  explicit LoadedModel(const std::filesystem::path& path);
  /// Copies `bytes`. External data is looked for as if they were the file `path`, and refused without one.
  explicit LoadedModel(std::span<const std::byte> bytes, const std::optional<std::filesystem::path>& path = {});

  const std::vector<TensorInfo>& inputs() const;
  /// Inputs that have a default.
  const std::vector<TensorInfo>& overridable_inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  const ModelMetadata& metadata() const;
  /// A copy of the file's contents.
  std::vector<std::byte> contents() const;

 private:
  friend class InferenceSession;

  std::span<const std::byte> bytes_;
  std::shared_ptr<const void> owner_;
  std::shared_ptr<const Model> model_;
};

/// The operators that a model of the format "onnx" or "tflite" may use, sorted.
RECURRA_API std::vector<std::string> supported_operators(std::string_view format);

}  // namespace recurra
