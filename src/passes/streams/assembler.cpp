#include "passes/streams/assembler.hpp"

#include <algorithm>
#include <utility>

namespace recurra::streams {
namespace {

Dims with_rows(std::int64_t rows, Dims shape) {
  shape.insert(shape.begin(), rows);
  return shape;
}

}  // namespace

Value Rows::lift(DataType type, View view, std::int64_t count) const {
  return {tensor,
          type,
          {with_rows(count, std::move(view.shape)), with_rows(stride, std::move(view.strides)), offset + view.offset}};
}

Assembler::Assembler(const Graph& frame, std::span<const StateLink> links, std::int64_t frames, std::int64_t rows,
                     std::int64_t slots)
    : frame_(frame), links_(links), frames_(frames), rows_(rows), slots_(slots), places_(frame.tensors.size()) {
  graph_.tensors.resize(frame.tensors.size());
  for (TensorId id = 0; id < std::ssize(frame.tensors); ++id) {
    if (frame.tensors[id].role != Role::Constant) continue;
    graph_.tensors[id] = frame.tensors[id];
    places_[id] = {id};
  }
  for (std::size_t index = 0; index < frame.inputs.size(); ++index) {
    if (std::ranges::find(links, index, &StateLink::input) != links.end()) continue;
    const Value& input = frame.inputs[index];
    graph_.inputs.push_back(add_tensor(Role::Input, input.type, with_rows(frames * rows, input.shape())));
    places_[input.tensor] = {graph_.inputs.back().tensor, 0, input.count()};
  }
  if (!links.empty()) graph_.inputs.push_back(add_tensor(Role::Input, DataType::Int32, {2, rows}));
  for (const StateLink& link : links) {
    const Value& state = frame.inputs[link.input];
    graph_.persistent.push_back(add_tensor(Role::Persistent, state.type, {slots, state.count()}).tensor);
  }
}

Graph Assembler::finish() && {
  for (const Value& output : visible_outputs(frame_, links_)) {
    graph_.outputs.push_back(add_tensor(Role::Output, output.type, with_rows(frames_ * rows_, output.shape())));
    if (output.count() > 0) copy(places_[output.tensor].lift(output, frames_ * rows_), graph_.outputs.back());
  }
  return std::move(graph_);
}

Value Assembler::add_tensor(Role role, DataType type, Dims shape) {
  graph_.tensors.push_back({element_of(type), element_count(shape), role});
  return {static_cast<TensorId>(graph_.tensors.size()) - 1, type, View::dense(std::move(shape))};
}

Rows Assembler::allocate(Element element, std::int64_t elements, std::int64_t rows) {
  graph_.tensors.push_back({element, element_count(Dims{rows, elements})});
  return {static_cast<TensorId>(graph_.tensors.size()) - 1, 0, elements};
}

Value Assembler::temporary(DataType type, Dims shape) { return add_tensor(Role::Temporary, type, std::move(shape)); }

Value Assembler::dense_copy(const Value& value) {
  Value dense = temporary(value.type, value.shape());
  if (value.count() > 0) copy(value, dense);
  return dense;
}

std::pair<Value, Value> Assembler::slot_access(std::size_t link, bool writes) const {
  const Value& state = frame_.inputs[links_[link].input];
  const std::int64_t elements = state.count();
  return {{graph_.persistent[link], state.type, {{rows_, elements, slots_}, {0, 1, elements}}},
          {graph_.inputs.back().tensor, DataType::Int32, {{rows_, elements}, {1, 0}, writes ? rows_ : 0}}};
}

Rows Assembler::load_state(std::size_t link) {
  const auto [stored, slots] = slot_access(link, false);
  const Value state = temporary(stored.type, slots.shape());
  if (state.count() > 0) add({Gather{}, {stored, slots}, {state}});
  return {state.tensor, 0, slots.shape()[1]};
}

void Assembler::store_state(std::size_t link, const Rows& state) {
  const auto [stored, slots] = slot_access(link, true);
  const std::int64_t elements = slots.shape()[1];
  if (elements == 0) return;
  add({Scatter{stored.view},
       {Value{}, state.lift(stored.type, View::dense({elements}), rows_), slots},
       {{stored.tensor, stored.type, View::dense({slots_, elements})}}});
}

std::vector<Value> visible_outputs(const Graph& frame, std::span<const StateLink> links) {
  std::vector<Value> outputs;
  for (std::size_t index = 0; index < frame.outputs.size(); ++index) {
    const auto takes_it = [&](const StateLink& link) { return link.output == index; };
    if (std::ranges::none_of(links, takes_it)) outputs.push_back(frame.outputs[index]);
  }
  return outputs;
}

}  // namespace recurra::streams
