#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recurra/export.h"

namespace recurra {

/// The type of a model's tensor. The values are ONNX's.
enum class DataType : std::uint8_t {
  Float32 = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  Bool = 9,
  Float16 = 10,
  Float64 = 11,
  UInt32 = 12,
  UInt64 = 13,
};

/// Bytes that one element takes in the caller's memory.
RECURRA_API std::size_t byte_size(DataType type);
/// NumPy's name for the type: "float32", "int64", "bool".
RECURRA_API std::string_view type_name(DataType type);

/// One axis of a declared shape: a size, a symbolic name, or neither.
struct Dimension {
  std::optional<std::int64_t> size;
  std::string name;
};

/// An input or output as the model declares it.
struct TensorInfo {
  std::string name;
  DataType type = DataType::Float32;
  std::optional<std::vector<Dimension>> shape;  ///< No value when even the rank is undeclared.
  std::vector<std::string> aliases;             ///< Other names that calls may use: those of a TFLite signature.
};

/// Fp16 narrows the operands of matrix products, convolution and recurrence. Sums, state and all else stay fp32.
enum class Precision : std::uint8_t { Fp32, Fp16 };

/// Where a GPU keeps tensors.
enum class Storage : std::uint8_t { Auto, Buffer, Image };

}  // namespace recurra
