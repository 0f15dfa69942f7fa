#include "runtime/signature.hpp"

#include <algorithm>
#include <utility>

#include "graph/text.hpp"

namespace recurra {
namespace {

std::string describe(const std::vector<Dimension>& shape) {
  std::string sizes;
  for (const Dimension& axis : shape) {
    if (!sizes.empty()) sizes += ", ";
    sizes += axis.size ? std::to_string(*axis.size) : axis.name.empty() ? "?" : text("{:?}", axis.name);
  }
  return "[" + sizes + "]";
}

/// The open axis that takes up the elements of a feed without a shape, if there is a clear one.
const Dimension* stretching_axis(const std::vector<Dimension>& shape) {
  const auto is_open = [](const Dimension& axis) { return !axis.size; };
  const auto is_length = [](const Dimension& axis) { return !axis.size && !axis.name.starts_with("batch"); };
  if (std::ranges::count_if(shape, is_open) == 1) return &*std::ranges::find_if(shape, is_open);
  if (std::ranges::count_if(shape, is_length) == 1) return &*std::ranges::find_if(shape, is_length);
  return !shape.empty() && is_open(shape.back()) ? &shape.back() : nullptr;
}

Shape infer_shape(const TensorInfo& info, std::size_t count) {
  const auto total = static_cast<std::int64_t>(count);
  if (!info.shape) return {total};
  Shape least;
  for (const Dimension& axis : *info.shape) least.push_back(axis.size.value_or(1));
  const std::int64_t rest = total / std::max<std::int64_t>(element_count(least), 1);
  const Dimension* stretching = stretching_axis(*info.shape);
  Shape shape;
  for (const Dimension& axis : *info.shape) shape.push_back(&axis == stretching ? rest : axis.size.value_or(1));
  if (shape.count() != count) {
    fail("input {:?}: expected a shape, or elements that fill {} in one clear way, got {} elements", info.name,
         describe(*info.shape), count);
  }
  return shape;
}

void check_shape(const TensorInfo& info, const Shape& shape) {
  // Exporters write an empty shape both for scalars and for unknown ranks, and ONNX Runtime checks neither.
  if (!info.shape || info.shape->empty()) return;
  const std::vector<Dimension>& declared = *info.shape;
  if (declared.size() != shape.size()) {
    fail("input {:?}: expected rank {}, shape {}, got rank {}, shape {}", info.name, declared.size(),
         describe(declared), shape.size(), to_string(shape));
  }
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (declared[axis].size.value_or(shape[axis]) == shape[axis]) continue;
    fail("input {:?}: expected shape {}, got {}, which differs on axis {}", info.name, describe(declared),
         to_string(shape), axis);
  }
}

CallArgument check_feed(const TensorInfo& info, const Feed& feed) {
  if (feed.type != info.type) {
    fail("input {:?}: expected type {}, got {}", info.name, type_name(info.type), type_name(feed.type));
  }
  if (feed.data == nullptr && feed.count > 0) fail("input {:?}: expected data, got a null pointer", info.name);
  const CallArgument argument{true, feed.type, feed.data, feed.count,
                              feed.shape ? *feed.shape : infer_shape(info, feed.count)};
  if (argument.shape.count() != feed.count) {
    fail("input {:?}: expected {} elements for the shape {}, got {}", info.name, argument.shape.count(),
         to_string(argument.shape), feed.count);
  }
  check_shape(info, argument.shape);
  return argument;
}

void add_names(std::unordered_map<std::string_view, std::size_t>& indices, const TensorInfo& info, std::size_t index) {
  indices.emplace(info.name, index);
  for (const std::string& alias : info.aliases) indices.emplace(alias, index);
}

}  // namespace

Signature::Signature(const Model& model, const std::map<std::string, Array>& constants) : model_(model) {
  for (const auto& [tensors, kind] :
       {std::pair(&model.inputs, SlotKind::Required), std::pair(&model.overridable, SlotKind::Overridable)}) {
    for (const TensorInfo& info : *tensors) {
      add_names(slot_indices_, info, slots_.size());
      slots_.push_back({info, kind});
    }
  }
  for (const Variable& variable : model.variables) {
    slots_.push_back({{variable.name, variable.type}, SlotKind::Variable});
  }
  for (std::size_t output = 0; output < model.outputs.size(); ++output) {
    add_names(output_indices_, model.outputs[output], output);
  }
  for (const auto& [name, value] : constants) {
    Slot& slot = slots_[slot_index(name)];
    if (slot.kind == SlotKind::Constant) fail("input {:?} is a constant twice, under two names", slot.info.name);
    slot.kind = SlotKind::Constant;
    slot.fixed = check_feed(slot.info, Feed(name, value)).copy();
    slot.constant =
        Constant::from(value.type(), slot.fixed.data(), static_cast<std::int64_t>(value.count()), slot.fixed.memory());
  }
  for (const Slot& slot : slots_) {
    if (slot.kind == SlotKind::Required) required_.push_back(slot.info);
  }
}

std::size_t Signature::slot_index(std::string_view name) const {
  const auto found = slot_indices_.find(name);
  if (found == slot_indices_.end()) fail("unknown input {:?}: the model has {}", name, quoted_names(model_.inputs));
  return found->second;
}

std::size_t Signature::output_index(std::string_view name) const {
  const auto found = output_indices_.find(name);
  if (found == output_indices_.end()) fail("unknown output {:?}: the model has {}", name, quoted_names(model_.outputs));
  return found->second;
}

CallArgument Signature::check(std::size_t slot, const Feed& feed) const {
  const CallArgument argument = check_feed(slots_[slot].info, feed);
  if (slots_[slot].kind != SlotKind::Constant) return argument;
  if (!argument.equals(slots_[slot].fixed)) {
    fail("input {:?} is a constant of this session, and was fed another value", feed.name);
  }
  return {};
}

void Signature::check(std::span<const Feed> feeds, std::span<CallArgument> arguments) const {
  std::size_t required = 0;
  for (const Feed& feed : feeds) {
    const std::size_t slot = slot_index(feed.name);
    if (arguments[slot].present) fail("input {:?} is fed twice", feed.name);
    arguments[slot] = check(slot, feed);
    required += slots_[slot].kind == SlotKind::Required ? 1 : 0;
  }
  if (required == required_.size()) return;
  std::vector<TensorInfo> missing;
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].kind == SlotKind::Required && !arguments[slot].present) missing.push_back(slots_[slot].info);
  }
  fail("missing input {}: expected feeds for {}", quoted_names(missing), quoted_names(required_));
}

void check_buffer(const OutputBuffer& buffer, DataType type, const Shape& shape) {
  if (buffer.type != type) {
    fail("output {:?}: expected a buffer of {}, got {}", buffer.name, type_name(type), type_name(buffer.type));
  }
  if (buffer.count != shape.count()) {
    fail("output {:?}: expected a buffer of {} elements for the shape {}, got {}", buffer.name, shape.count(),
         to_string(shape), buffer.count);
  }
  if (buffer.data == nullptr && buffer.count > 0)
    fail("output {:?}: expected a buffer, got a null pointer", buffer.name);
}

std::string quoted_names(std::span<const TensorInfo> tensors) {
  std::string names;
  for (const TensorInfo& tensor : tensors) names += text("{}{:?}", names.empty() ? "" : ", ", tensor.name);
  return names.empty() ? "none" : names;
}

}  // namespace recurra
