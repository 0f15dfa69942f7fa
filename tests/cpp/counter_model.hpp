#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "recurra/recurra.hpp"

// An ONNX file for the tests of the C and C++ interfaces, written field by field.

namespace recurra::testing {

inline std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value > 127; value >>= 7) bytes += static_cast<char>(value | 128);
  return bytes + static_cast<char>(value);
}

inline std::string field(std::uint64_t number, std::int64_t value) { return varint(number << 3) + varint(value); }
inline std::string field(std::uint64_t number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}

/// A ValueInfoProto. A size of -1 is open.
inline std::string declare(const std::string& name, DataType type, const std::vector<std::int64_t>& sizes) {
  std::string shape;
  for (const std::int64_t size : sizes) shape += field(1, size < 0 ? field(2, "n") : field(1, size));
  return field(1, name) + field(2, field(1, field(1, static_cast<std::int64_t>(type)) + field(2, shape)));
}

inline std::string node(const std::string& type, const std::vector<std::string>& inputs, const std::string& output) {
  std::string bytes = field(2, output) + field(3, output + "_node") + field(4, type);
  for (const std::string& input : inputs) bytes += field(1, input);
  return bytes;
}

inline std::string model_file(const std::string& graph) {
  return field(1, 8) + field(7, graph) + field(8, field(2, 17));
}

/// Takes float x [n, 2] and total [n, 2], and int64 shape [1].
/// Gives next = x + total, flat = reshape(-total, shape), and bool is_more = x > total.
inline std::span<const std::byte> counter_model() {
  static const std::string file = [] {
    std::string graph = field(2, "counter");
    for (const std::string& each :
         {node("Add", {"x", "total"}, "next"), node("Neg", {"total"}, "negated"),
          node("Reshape", {"negated", "shape"}, "flat"), node("Greater", {"x", "total"}, "is_more")}) {
      graph += field(1, each);
    }
    for (const char* name : {"x", "total"}) graph += field(11, declare(name, DataType::Float32, {-1, 2}));
    graph += field(11, declare("shape", DataType::Int64, {1}));
    graph += field(12, declare("next", DataType::Float32, {-1, 2}));
    graph += field(12, declare("flat", DataType::Float32, {-1}));
    graph += field(12, declare("is_more", DataType::Bool, {-1, 2}));
    return model_file(graph);
  }();
  return std::as_bytes(std::span(file));
}

}  // namespace recurra::testing
