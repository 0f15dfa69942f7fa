#include "runtime/streams/state_layout.hpp"

#include <algorithm>

#include "graph/text.hpp"

namespace recurra::streams {
namespace {

std::string describe_array(std::string_view name, DataType type, std::span<const std::int64_t> shape) {
  return text("{:?} {} {}", name, type_name(type), to_string(shape));
}

bool may_match(const TensorInfo& input, const TensorInfo& output) {
  const auto agree = [](const Dimension& a, const Dimension& b) { return !a.size || !b.size || a.size == b.size; };
  return input.type == output.type && input.shape && output.shape &&
         std::ranges::equal(*input.shape, *output.shape, agree);
}

/// The size that the feeds give a symbolic name.
std::optional<std::int64_t> size_named(const std::string& name, const std::vector<Slot>& slots, Arguments fed) {
  for (std::size_t slot = 0; slot < fed.size() && !name.empty(); ++slot) {
    const auto& declared = slots[slot].info.shape;
    if (!fed[slot].present || !declared) continue;
    const auto axis = std::ranges::find(*declared, name, &Dimension::name);
    if (axis != declared->end()) return fed[slot].shape[axis - declared->begin()];
  }
  return std::nullopt;
}

bool fits(const StateEntry& entry, const Value& output) {
  return output.type == entry.type && std::ranges::equal(output.shape(), entry.shape);
}

}  // namespace

StateRules::StateRules(const Engine& engine, const std::optional<StatePairs>& declared)
    : engine_(engine), is_declared_(declared.has_value()), outputs_(engine.signature.slots().size()) {
  const Model& model = *engine.model;
  for (const auto& [output, input] : declared.value_or(StatePairs{})) {
    const std::size_t slot = engine.signature.slot_index(input);
    const Slot& fed = engine.signature.slots()[slot];
    if (fed.kind == SlotKind::Constant) fail("input {:?} is a constant of this session, so it cannot be state", input);
    if (outputs_[slot]) {
      fail("input {:?} is state from two outputs, {:?} and {:?}", input, model.outputs[*outputs_[slot]].name, output);
    }
    const std::size_t index = engine.signature.output_index(output);
    if (model.outputs[index].type != fed.info.type) {
      fail("output {:?} cannot feed input {:?}: expected type {}, got {}", output, input, type_name(fed.info.type),
           type_name(model.outputs[index].type));
    }
    outputs_[slot] = index;
  }
  for (std::size_t variable = 0; variable < model.variables.size(); ++variable) {
    outputs_[outputs_.size() - model.variables.size() + variable] = model.outputs.size() + variable;
  }
}

bool StateRules::is_likely_state(std::size_t output, const StateLayout& layout) const {
  return std::ranges::any_of(layout, [&](const StateEntry& entry) {
    if (outputs_[entry.slot]) return outputs_[entry.slot] == output;
    return may_match(engine_.signature.slots()[entry.slot].info, engine_.model->outputs[output]);
  });
}

bool StateRules::may_be_state(std::size_t slot) const {
  const SlotKind kind = engine_.signature.slots()[slot].kind;
  return is_declared_ ? outputs_[slot] && kind != SlotKind::Variable : kind == SlotKind::Required;
}

/// An open size is the declared output's, or else what the feeds give its name, or else 1.
Shape StateRules::shape_of(std::size_t slot, Arguments fed) const {
  const std::vector<Slot>& slots = engine_.signature.slots();
  const TensorInfo& input = slots[slot].info;
  const TensorInfo& output = outputs_[slot] ? engine_.model->outputs[*outputs_[slot]] : input;
  const std::vector<Dimension> axes = input.shape.value_or(output.shape.value_or(std::vector<Dimension>{}));
  Shape shape;
  for (const Dimension& axis : axes) {
    std::optional<std::int64_t> size = axis.size;
    if (!size && output.shape && output.shape->size() == axes.size()) size = (*output.shape)[shape.size()].size;
    shape.push_back(size.value_or(size_named(axis.name, slots, fed).value_or(1)));
  }
  return shape;
}

StateLayout StateRules::layout_with(std::span<const std::size_t> inputs, Arguments fed) const {
  StateLayout layout;
  for (const std::size_t slot : inputs) {
    const TensorInfo& info = engine_.signature.slots()[slot].info;
    layout.push_back({info.name, slot, info.type, shape_of(slot, fed)});
  }
  std::size_t slot = outputs_.size() - engine_.model->variables.size();
  for (const Variable& variable : engine_.model->variables) {
    // Saved state goes by name, and a file need not give its variables distinct ones.
    std::string name = variable.name;
    while (std::ranges::count(layout, name, &StateEntry::name) > 0) name += text("#{}", layout.size());
    layout.push_back({std::move(name), slot++, variable.type, variable.shape});
  }
  return layout;
}

StateLayout StateRules::likely_layout() const {
  std::vector<std::size_t> inputs;
  for (std::size_t slot = 0; slot < outputs_.size(); ++slot) {
    if (!may_be_state(slot)) continue;
    const TensorInfo& input = engine_.signature.slots()[slot].info;
    const auto matches = [&](const TensorInfo& output) { return may_match(input, output); };
    // The frame itself tends to come first, and may have its result's shape.
    if (is_declared_ || (input.name != engine_.signature.required_inputs()[0].name &&
                         std::ranges::any_of(engine_.model->outputs, matches))) {
      inputs.push_back(slot);
    }
  }
  return layout_with(inputs, {});
}

StateLayout StateRules::layout_for(Arguments fed) const {
  std::vector<std::size_t> inputs;
  for (std::size_t slot = 0; slot < outputs_.size(); ++slot) {
    if (!may_be_state(slot) || (!is_declared_ && fed[slot].present)) continue;
    const TensorInfo& input = engine_.signature.slots()[slot].info;
    if (std::ranges::count(engine_.model->outputs, input.type, &TensorInfo::type) == 0) {
      fail(
          "input {:?} is not fed, so it is state, but none of the candidates {} has its type, {}. Feed it, or fix it "
          "with constants",
          input.name, quoted_names(engine_.model->outputs), type_name(input.type));
    }
    inputs.push_back(slot);
  }
  return layout_with(inputs, fed);
}

StateLayout StateRules::layout_of(std::span<const Feed> saved) const {
  const std::vector<Slot>& slots = engine_.signature.slots();
  std::vector<std::size_t> inputs;
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    const bool is_saved = std::ranges::count(saved, slots[slot].info.name, &Feed::name) > 0;
    if (may_be_state(slot) && (is_declared_ || is_saved)) inputs.push_back(slot);
  }
  StateLayout layout = layout_with(inputs, {});
  for (StateEntry& entry : std::span(layout).first(inputs.size())) {
    const auto feed = std::ranges::find(saved, entry.name, &Feed::name);
    if (feed != saved.end()) entry.shape = engine_.signature.check(entry.slot, *feed).shape;
  }
  return layout;
}

std::size_t StateRules::matching_output(const StateEntry& entry, const Graph& frame) const {
  const std::vector<TensorInfo>& outputs = engine_.model->outputs;
  std::vector<std::size_t> matches;
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    if (fits(entry, frame.outputs[output])) matches.push_back(output);
  }
  if (matches.size() == 1) return matches[0];
  std::string candidates;
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    const Value& value = frame.outputs[output];
    if (!matches.empty() && !fits(entry, value)) continue;
    candidates += (candidates.empty() ? "" : ", ") + describe_array(outputs[output].name, value.type, value.shape());
  }
  fail(
      "input {} is not fed, so it is state, and must match exactly one output by shape and type, but {} do. The "
      "candidates are {}. Feed it, fix it with constants, or name its output with state",
      describe_array(entry.name, entry.type, entry.shape), matches.size(), candidates);
}

std::vector<std::size_t> StateRules::outputs_for(const StateLayout& layout, const Graph& frame) const {
  std::vector<std::size_t> taken;
  for (const StateEntry& entry : layout) {
    const std::size_t output = outputs_[entry.slot] ? *outputs_[entry.slot] : matching_output(entry, frame);
    const Value& next = frame.outputs[output];
    const std::string& name = output < engine_.model->outputs.size() ? engine_.model->outputs[output].name : entry.name;
    if (!fits(entry, next)) {
      fail("state must keep its shape and type: expected {}, got the output {}",
           describe_array(entry.name, entry.type, entry.shape), describe_array(name, next.type, next.shape()));
    }
    if (const auto other = std::ranges::find(taken, output); other != taken.end()) {
      fail(
          "inputs {:?} and {:?} are not fed, and the only candidate for both is the output {:?}. Name the pairs with "
          "state",
          layout[other - taken.begin()].name, entry.name, name);
    }
    taken.push_back(output);
  }
  return taken;
}

std::vector<const void*> match_saved_state(const StateLayout& layout, std::span<const Feed> saved) {
  std::vector<const void*> data;
  for (const StateEntry& entry : layout) {
    const auto feed = std::ranges::find(saved, entry.name, &Feed::name);
    if (feed == saved.end() || feed->type != entry.type || feed->count != entry.shape.count()) break;
    if (feed->shape.value_or(entry.shape) != entry.shape || (feed->data == nullptr && feed->count > 0)) break;
    data.push_back(feed->data);
  }
  if (data.size() == layout.size() && saved.size() == layout.size()) return data;
  StateLayout given;
  for (const Feed& feed : saved) {
    given.push_back(
        {std::string(feed.name), 0, feed.type, feed.shape.value_or(Shape{static_cast<std::int64_t>(feed.count)})});
  }
  fail("this is not the model's saved state: for each stream, expected {}, got {}", describe(layout), describe(given));
}

std::string describe(const StateLayout& layout) {
  std::string line;
  for (const StateEntry& entry : layout) {
    line += (line.empty() ? "" : ", ") + describe_array(entry.name, entry.type, entry.shape);
  }
  return line.empty() ? "none" : line;
}

}  // namespace recurra::streams
