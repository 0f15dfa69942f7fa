#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "recurra/types.hpp"

namespace recurra::onnx {

/// The type that ONNX gives this number, if the engine has it.
std::optional<DataType> data_type(std::int64_t code);
/// ONNX's name for a type that the engine lacks.
std::string unsupported_type_name(std::int64_t code);

}  // namespace recurra::onnx
