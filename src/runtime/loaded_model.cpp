#include "recurra/model.hpp"

#include "graph/text.hpp"
#include "import/common/model.hpp"

namespace recurra {

LoadedModel::LoadedModel(const std::filesystem::path& path) {
  const ModelBytes file = read_model_file(path);
  bytes_ = file.bytes;
  owner_ = file.owner;
  model_ = import_model(file);
}

LoadedModel::LoadedModel(std::span<const std::byte> bytes, const std::optional<std::filesystem::path>& path) {
  const auto copy = std::make_shared<std::vector<std::byte>>(bytes.begin(), bytes.end());
  bytes_ = *copy;
  owner_ = copy;
  ModelBytes file{.bytes = bytes_, .owner = owner_, .writable = true};
  if (path) file.path = std::filesystem::absolute(*path);
  model_ = import_model(std::move(file));
}

const std::vector<TensorInfo>& LoadedModel::inputs() const { return model_->inputs; }
const std::vector<TensorInfo>& LoadedModel::overridable_inputs() const { return model_->overridable; }
const std::vector<TensorInfo>& LoadedModel::outputs() const { return model_->outputs; }
const ModelMetadata& LoadedModel::metadata() const { return model_->metadata; }
std::vector<std::byte> LoadedModel::contents() const { return original_contents(bytes_, *model_); }

std::vector<std::string> supported_operators(std::string_view format) {
  if (format == "onnx") return onnx_operators();
  if (format == "tflite") return tflite_operators();
  fail(R"(expected the format "onnx" or "tflite", got {:?})", format);
}

}  // namespace recurra
