#pragma once

#include <unordered_map>

#include "import/common/model.hpp"
#include "import/common/refusals.hpp"
#include "import/onnx/file/wire.hpp"
#include "import/onnx/program.hpp"

namespace recurra::onnx {

/// Reads the tensors that a model stores, in the file or beside it. A type that the engine lacks goes to `refusals`.
class TensorReader {
 public:
  TensorReader(const ModelBytes& file, std::vector<Shift>& shifts, Refusals& refusals)
      : file_(file), shifts_(shifts), refusals_(refusals) {}

  /// A tensor is read once, however often the function that holds it is called.
  const Literal& read(const recurra_wire_Tensor* tensor);

 private:
  Literal read_anew(const recurra_wire_Tensor* tensor);
  ConstantPtr read_raw(std::string_view raw, DataType type, std::int64_t count);

  const ModelBytes& file_;
  std::vector<Shift>& shifts_;
  Refusals& refusals_;
  std::unordered_map<const recurra_wire_Tensor*, Literal> literals_;
};

/// The location counts from the folder of `model`, the model's path. Once links are followed, the data must lie in that
/// folder or in the one that the model itself links to, as in a Hugging Face cache.
ConstantPtr read_external_data(const recurra_wire_Tensor* tensor, const std::optional<std::filesystem::path>& model,
                               DataType type, std::int64_t count);

/// An input or output of any graph. What is undeclared, or is no tensor, reads as float32 of unknown rank.
TensorInfo read_declaration(const recurra_wire_Declaration* declaration);
/// An input or output of the model, which must be a tensor of a type that the engine has.
void check_declaration(const recurra_wire_Declaration* declaration, std::string_view role, Refusals& refusals);

}  // namespace recurra::onnx
