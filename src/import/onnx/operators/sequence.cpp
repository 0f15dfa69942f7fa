#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

// A negative position counts from the end. `slack` is 1 where the place after the last tensor will do.
std::int64_t read_position(const Call& call, int index, std::int64_t slack) {
  const std::int64_t size = std::ssize(call.sequence(0).tensors());
  const std::int64_t position = call.read_integer(index, size - 1 + slack);
  if (position < -size || position >= size + slack) fail("position {} is outside a sequence of {}", position, size);
  return position < 0 ? position + size : position;
}

std::vector<Value> copy_of(const Sequence& sequence) { return {sequence.tensors().begin(), sequence.tensors().end()}; }

Items lower_empty(Call& /*call*/) { return {Sequence()}; }
Items lower_construct(Call& call) { return {Sequence(call.inputs())}; }
Value lower_at(Call& call) { return call.sequence(0).tensors()[read_position(call, 1, 0)]; }

Value lower_length(Call& call) {
  return call.builder.scalar(DataType::Int64, static_cast<double>(call.sequence(0).tensors().size()));
}

Items lower_insert(Call& call) {
  const Sequence& sequence = call.sequence(0);
  const std::int64_t position = read_position(call, 2, 1);
  if (position == std::ssize(sequence.tensors())) return {sequence.appended(call.input(1))};
  std::vector<Value> tensors = copy_of(sequence);
  call.spend(std::ssize(tensors));
  tensors.insert(tensors.begin() + position, call.input(1));
  return {Sequence(std::move(tensors))};
}

Items lower_erase(Call& call) {
  std::vector<Value> tensors = copy_of(call.sequence(0));
  call.spend(std::ssize(tensors));
  tensors.erase(tensors.begin() + read_position(call, 1, 0));
  return {Sequence(std::move(tensors))};
}

Value lower_concat(Call& call) {
  const std::span<const Value> tensors = call.sequence(0).tensors();
  if (tensors.empty()) fail("an empty sequence cannot be concatenated");
  call.spend(std::ssize(tensors));
  const std::int64_t axis = call.integer("axis");
  return call.flag("new_axis") ? stack(call.builder, tensors, axis) : call.builder.concat(tensors, axis);
}

Items lower_split(Call& call) {
  const Value& x = call.input(0);
  const Value& given = call.optional_input(1);
  const int axis = normalize_axis(call.integer("axis", 0), x.rank());
  const Dims sizes =
      given && given.rank() > 0 ? call.read_integers(1) : chunk_sizes(x.shape()[axis], call.read_integer(1, 1));
  call.spend(std::ssize(sizes));
  std::vector<Value> pieces = split(x, axis, sizes);
  if (!given && !call.flag("keepdims", true)) {
    for (Value& piece : pieces) piece = select(std::move(piece), axis, 0);
  }
  return {Sequence(std::move(pieces))};
}

Items lower_map(Call& call) {
  const Block& body = call.block("body");
  const std::size_t length = call.sequence(0).tensors().size();
  std::vector<Sequence> outputs(body.outputs.size());
  for (std::size_t position = 0; position < length; ++position) {
    Items inputs;
    for (int k = 0; k < call.input_count(); ++k) {
      const std::optional<Sequence>& sequence = call.item(k).sequence;
      if (sequence && sequence->tensors().size() != length)
        fail("sequences of {} and {} tensors differ in length", length, sequence->tensors().size());
      inputs.emplace_back(sequence ? sequence->tensors()[position] : call.input(k));
    }
    const Items results = call.run(body, std::move(inputs));
    for (std::size_t k = 0; k < results.size(); ++k) outputs[k] = outputs[k].appended(results[k].as_tensor());
  }
  return {outputs.begin(), outputs.end()};
}

// An optional is its element, or nothing.
Items lower_optional(Call& call) { return {call.item(0)}; }
Value lower_has_element(Call& call) { return call.builder.scalar(DataType::Bool, call.item(0).empty() ? 0 : 1); }

Items lower_get_element(Call& call) {
  if (call.item(0).empty()) fail("the optional has no element");
  return {call.item(0)};
}

constexpr Operator kOperators[] = {
    {"ConcatFromSequence", {1}, "axis new_axis", lower_concat},
    {"Optional", {0, 1}, "type=unused", lower_optional},
    {"OptionalGetElement", {1}, "", lower_get_element},
    {"OptionalHasElement", {0, 1}, "", lower_has_element},
    {"SequenceAt", {2}, "", lower_at},
    {"SequenceConstruct", {1, kAny}, "", lower_construct},
    {"SequenceEmpty", {0}, "dtype=type", lower_empty},
    {"SequenceErase", {1, 2}, "", lower_erase},
    {"SequenceInsert", {2, 3}, "", lower_insert},
    {"SequenceLength", {1}, "", lower_length},
    {"SequenceMap", {1, kAny, kAny}, "body", lower_map},
    {"SplitToSequence", {1, 2}, "axis keepdims", lower_split},
};

}  // namespace

Operators sequence_operators() { return kOperators; }

}  // namespace recurra::onnx
