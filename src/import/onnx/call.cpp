#include "import/onnx/call.hpp"

#include <algorithm>
#include <limits>

#include "graph/text.hpp"
#include "import/onnx/tracer.hpp"
#include "import/onnx/types.hpp"

namespace recurra::onnx {

Call::Call(Tracer& tracer, const Step& step) : builder(tracer.builder()), tracer_(tracer), step_(step) {}

const Item& Call::item(int index) const { return tracer_.read(index < input_count() ? step_.inputs[index] : kNoSlot); }

const Value& Call::input(int index) const {
  const Item& given = item(index);
  if (!given.tensor) fail("expected a tensor for input {}, got {}", index, describe(given));
  return given.tensor;
}

const Value& Call::input_of_rank(int index, int rank) const {
  const Value& value = input(index);
  if (value.rank() != rank) fail("expected {} axes for input {}, got {}", rank, index, value.rank());
  return value;
}

const Value& Call::input_of_least_rank(int index, int rank) const {
  const Value& value = input(index);
  if (value.rank() < rank) fail("expected at least {} axes for input {}, got {}", rank, index, value.rank());
  return value;
}

const Value& Call::optional_input(int index) const { return item(index).empty() ? item(index).tensor : input(index); }

std::vector<Value> Call::inputs() const {
  std::vector<Value> values;
  values.reserve(step_.inputs.size());
  for (int k = 0; k < input_count(); ++k) values.push_back(input(k));
  return values;
}

const Sequence& Call::sequence(int index) const {
  const Item& given = item(index);
  if (!given.sequence) fail("expected a sequence for input {}, got {}", index, describe(given));
  return *given.sequence;
}

const Value& Call::single_element(int index) const {
  const Value& value = input(index);
  if (value.count() != 1) fail("expected one element for input {}, got {}", index, value.count());
  return value;
}

std::int64_t Call::read_integer(int index, std::optional<std::int64_t> fallback) const {
  if (fallback && item(index).empty()) return *fallback;
  return builder.read_integers(builder.cast(single_element(index), DataType::Int64))[0];
}

float Call::read_number(int index) const {
  return builder.read_floats(builder.cast(single_element(index), DataType::Float32))[0];
}

Dims Call::read_integers(int index) const { return builder.read_integers(input(index)); }

std::optional<Dims> Call::attribute_or_input(std::string_view name, int index) const {
  if (has(name)) return integers(name);
  if (item(index).empty()) return std::nullopt;
  return read_integers(index);
}

const Attribute* Call::find(std::string_view name) const {
  const auto found = std::ranges::find(step_.attributes, name, &Attribute::name);
  return found == step_.attributes.end() ? nullptr : &*found;
}

template <class Content>
const Content* Call::attribute(std::string_view name, std::string_view kind, bool required) const {
  const Attribute* found = find(name);
  if (found == nullptr && !required) return nullptr;
  const Content* content = found != nullptr ? std::get_if<Content>(&found->content) : nullptr;
  if (content == nullptr) fail("expected {} for the attribute {}", kind, name);
  return content;
}

std::int64_t Call::integer(std::string_view name, std::optional<std::int64_t> fallback) const {
  const auto* content = attribute<std::int64_t>(name, "an integer", !fallback);
  return content != nullptr ? *content : fallback.value_or(0);
}

std::int64_t Call::positive(std::string_view name, std::optional<std::int64_t> fallback) const {
  constexpr std::int64_t kLargest = std::numeric_limits<std::int32_t>::max();
  const std::int64_t value = integer(name, fallback);
  if (value < 1 || value > kLargest) fail("expected {} in [1, {}], got {}", name, kLargest, value);
  return value;
}

float Call::number(std::string_view name, std::optional<float> fallback) const {
  const auto* content = attribute<float>(name, "a float", !fallback);
  return content != nullptr ? *content : fallback.value_or(0);
}

std::string_view Call::word(std::string_view name, std::string_view fallback) const {
  const auto* content = attribute<std::string>(name, "a string", false);
  return content != nullptr && !content->empty() ? *content : fallback;
}

DataType Call::type(std::string_view name, DataType fallback) const {
  return data_type(integer(name, 0)).value_or(fallback);
}

Dims Call::integers(std::string_view name, Dims fallback) const {
  const auto* content = attribute<Dims>(name, "a list of integers", false);
  if (content != nullptr) return *content;
  return fallback;
}

Dims Call::integers(std::string_view name, std::int64_t count, std::int64_t fallback) const {
  Dims list = integers(name);
  if (list.empty()) list.resize(count, fallback);
  if (std::ssize(list) != count) fail("expected {} values for {}, got {}", count, name, to_string(list));
  return list;
}

std::vector<float> Call::numbers(std::string_view name) const {
  const auto* content = attribute<std::vector<float>>(name, "a list of floats", false);
  return content != nullptr ? *content : std::vector<float>();
}

std::vector<std::string> Call::words(std::string_view name) const {
  const auto* content = attribute<std::vector<std::string>>(name, "a list of strings", false);
  return content != nullptr ? *content : std::vector<std::string>();
}

Value Call::tensor(std::string_view name) const {
  const Literal& literal = *attribute<Literal>(name, "a tensor", true);
  return builder.constant(literal.type, literal.shape, literal.data);
}

const Block& Call::block(std::string_view name) const {
  return **attribute<std::shared_ptr<Block>>(name, "a graph", true);
}

Items Call::run(const Block& block, Items inputs) const {
  Items outputs = tracer_.run(block, std::move(inputs));
  builder.set_origin(step_.name);
  return outputs;
}

void Call::spend(std::int64_t operators) const { tracer_.budget().spend(operators); }

}  // namespace recurra::onnx
