#include "import/onnx/types.hpp"

#include <array>
#include <string_view>

#include "graph/text.hpp"

namespace recurra::onnx {
namespace {

constexpr std::int64_t kString = 8;
constexpr std::int64_t kFirstExotic = 14;
constexpr std::array<std::string_view, 15> kExoticNames = {
    "complex64", "complex128", "bfloat16",   "float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",
    "int4",      "float4e2m1", "float8e8m0", "uint2",        "int2",           "float6e2m3", "float6e3m2"};

}  // namespace

std::optional<DataType> data_type(std::int64_t code) {
  if (code < 1 || code == kString || code >= kFirstExotic) return std::nullopt;
  return static_cast<DataType>(code);
}

std::string unsupported_type_name(std::int64_t code) {
  if (code == 0) return "undefined";
  if (code == kString) return "string";
  if (code >= kFirstExotic && code - kFirstExotic < std::ssize(kExoticNames)) {
    return std::string(kExoticNames[code - kFirstExotic]);
  }
  return text("number {}", code);
}

}  // namespace recurra::onnx
