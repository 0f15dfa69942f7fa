// The Builder's sources of values, and reading values on the host.

#include <bit>
#include <cmath>

#include "graph/builder/types.hpp"
#include "graph/constant_values.hpp"
#include "graph/layout.hpp"
#include "graph/text.hpp"

namespace recurra {
namespace {

/// Truncates and saturates, so that infinities give the ends of the type. NaN gives zero.
std::int64_t to_integer(DataType type, double number) {
  if (type == DataType::Bool) return number > 0 ? 1 : 0;
  if (std::isnan(number)) return 0;
  if (type == DataType::UInt64 && number >= 0x1p63) {
    return number >= 0x1p64 ? -1 : static_cast<std::int64_t>(static_cast<std::uint64_t>(number));
  }
  const auto [lowest, highest] = range_of(type);
  if (number <= static_cast<double>(lowest)) return lowest;
  return number >= static_cast<double>(highest) ? highest : static_cast<std::int64_t>(number);
}

template <class Number, class Read>
std::vector<Number> read_all(Builder& builder, const Value& value, const Read& read) {
  if (value.count() > kMostTracedElements) {
    fail("shape {} is too large to read: the limit is {} elements", to_string(value.shape()), kMostTracedElements);
  }
  const Value source = builder.known(value);
  const Constant& constant = *builder.graph().tensor(source).constant;
  std::vector<Number> numbers;
  numbers.reserve(source.count());
  for_each_element(source.view, [&](std::int64_t element) { numbers.push_back(read(constant, element)); });
  return numbers;
}

}  // namespace

Builder::Builder(TraceHost& host) : state_(std::make_unique<State>(host)) {}
Builder::~Builder() = default;

const Graph& Builder::graph() const { return state_->graph(); }
Graph Builder::finish(std::span<const Value> outputs) { return state_->finish(outputs); }
void Builder::set_origin(std::string_view name) { state_->set_origin(name); }
void Builder::append(Node node) { state_->append(std::move(node)); }

void Builder::set_origins_of_last_node(std::vector<std::string_view> names) {
  state_->graph().nodes.back().origins = std::move(names);
}

Value Builder::input(DataType type, Dims shape) {
  return state_->graph().inputs.emplace_back(state_->add_tensor(type, View::dense(std::move(shape)), Role::Input));
}

Value Builder::persistent(DataType type, Dims shape) {
  Value value = state_->add_tensor(type, View::dense(std::move(shape)), Role::Persistent);
  state_->graph().persistent.push_back(value.tensor);
  return value;
}

Value Builder::temporary(DataType type, Dims shape) {
  return state_->add_tensor(type, View::dense(std::move(shape)), Role::Temporary);
}

Value Builder::constant(DataType type, Dims shape, ConstantPtr data) {
  if (data->element() != element_of(type) || data->count() != element_count(shape)) {
    fail("a {} constant of shape {} needs {} elements of that type, got {}", type_name(type), to_string(shape),
         element_count(shape), data->count());
  }
  return state_->constant(type, View::dense(std::move(shape)), std::move(data));
}

Value Builder::scalar(DataType type, double value) {
  return state_->literal(
      type, is_float(type) ? std::bit_cast<std::uint32_t>(static_cast<float>(value)) : to_integer(type, value));
}

Value Builder::integers(const Dims& values, DataType type) {
  const auto count = std::ssize(values);
  if (element_of(type) == Element::I64) {
    return constant(type, {count}, Constant::from(DataType::Int64, values.data(), count));
  }
  if (is_float(type)) return retyped(floats(std::vector<float>(values.begin(), values.end()), {count}), type);
  const std::vector<std::int32_t> words(values.begin(), values.end());
  return constant(type, {count}, Constant::from(DataType::Int32, words.data(), count));
}

Value Builder::floats(std::span<const float> values, Dims shape) {
  return constant(DataType::Float32, std::move(shape),
                  Constant::from(DataType::Float32, values.data(), std::ssize(values)));
}

bool Builder::is_constant(const Value& value) const { return value && graph().is_constant(state_->resolve(value)); }

Value Builder::known(const Value& value, bool speculative) { return state_->known(value, speculative); }

bool Builder::allow_reads(bool allowed) { return state_->allow_reads(allowed); }

Dims Builder::read_integers(const Value& value) {
  return read_all<std::int64_t>(*this, value, [](const Constant& constant, std::int64_t element) {
    return constant.element() == Element::F32 ? to_integer(DataType::Int64, number_at(constant, element))
                                              : bits_at(constant, element);
  });
}

std::vector<float> Builder::read_floats(const Value& value) {
  return read_all<float>(*this, value, [](const Constant& constant, std::int64_t element) {
    return static_cast<float>(number_at(constant, element));
  });
}

Weights Builder::weights(const Value& value) {
  if (!value) return {};
  const Value source = cast(known(value), DataType::Float32);
  return {graph().tensor(source).constant, source.view};
}

}  // namespace recurra
