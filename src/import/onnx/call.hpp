#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/builder.hpp"
#include "import/onnx/item.hpp"
#include "import/onnx/program.hpp"

namespace recurra::onnx {

class Tracer;

/// What a lowering sees of its node. An input or attribute that is missing or of another kind raises Error.
class Call {
 public:
  Call(Tracer& tracer, const Step& step);

  int opset() const { return step_.opset; }
  int input_count() const { return static_cast<int>(step_.inputs.size()); }
  int output_count() const { return static_cast<int>(step_.outputs.size()); }
  bool wants_output(int index) const { return index < output_count() && step_.outputs[index] != kNoSlot; }

  const Item& item(int index) const;
  const Value& input(int index) const;
  const Value& input_of_rank(int index, int rank) const;
  /// For layouts such as [batch, channels, ...].
  const Value& input_of_least_rank(int index, int rank) const;
  /// An absent Value for an input that is left out.
  const Value& optional_input(int index) const;
  std::vector<Value> inputs() const;
  const Sequence& sequence(int index) const;

  /// These read an input on the host. The first two need it to have one element.
  std::int64_t read_integer(int index, std::optional<std::int64_t> fallback = std::nullopt) const;
  float read_number(int index) const;
  Dims read_integers(int index) const;
  /// A list that old opsets give as an attribute and new ones as an input.
  std::optional<Dims> attribute_or_input(std::string_view name, int index) const;

  bool has(std::string_view name) const { return find(name) != nullptr; }
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = std::nullopt) const;
  bool flag(std::string_view name, bool fallback = false) const { return integer(name, fallback ? 1 : 0) != 0; }
  /// Fails unless the integer is at least 1, and small enough that a product of two cannot overflow.
  std::int64_t positive(std::string_view name, std::optional<std::int64_t> fallback = std::nullopt) const;
  float number(std::string_view name, std::optional<float> fallback = std::nullopt) const;
  std::string_view word(std::string_view name, std::string_view fallback = {}) const;
  DataType type(std::string_view name, DataType fallback) const;
  Dims integers(std::string_view name, Dims fallback = {}) const;
  /// A list of exactly `count` integers. Each is `fallback` if the attribute is left out.
  Dims integers(std::string_view name, std::int64_t count, std::int64_t fallback) const;
  std::vector<float> numbers(std::string_view name) const;
  std::vector<std::string> words(std::string_view name) const;
  Value tensor(std::string_view name) const;
  const Block& block(std::string_view name) const;

  /// Lowers a nested graph.
  Items run(const Block& block, Items inputs) const;
  /// Counts work against the trace's limit, for a lowering that does as much as a size says.
  void spend(std::int64_t operators) const;

  Builder& builder;

 private:
  const Attribute* find(std::string_view name) const;
  template <class Content>
  const Content* attribute(std::string_view name, std::string_view kind, bool required) const;
  const Value& single_element(int index) const;

  Tracer& tracer_;
  const Step& step_;
};

}  // namespace recurra::onnx
