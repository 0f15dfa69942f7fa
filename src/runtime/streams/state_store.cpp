#include "runtime/streams/state_store.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace recurra::streams {
namespace {

Value add_tensor(Graph& graph, Role role, const StateEntry& entry) {
  graph.tensors.push_back({element_of(entry.type), element_count(entry.shape), role});
  return {static_cast<TensorId>(graph.tensors.size()) - 1, entry.type, View::dense({element_count(entry.shape)})};
}

/// A graph whose outputs are copies of its first inputs, one for each entry.
Graph copying_graph(const StateLayout& layout) {
  Graph graph;
  for (const StateEntry& entry : layout) {
    graph.inputs.push_back(add_tensor(graph, Role::Input, entry));
    graph.outputs.push_back(add_tensor(graph, Role::Output, entry));
    graph.nodes.push_back({Copy{}, {graph.inputs.back()}, {graph.outputs.back()}});
  }
  return graph;
}

std::vector<std::size_t> slots_of(const StateLayout& layout) {
  std::vector<std::size_t> slots(layout.size());
  std::ranges::transform(layout, slots.begin(), &StateEntry::slot);
  return slots;
}

std::vector<const void*> data_of(const std::vector<Array>& arrays) {
  std::vector<const void*> data(arrays.size());
  std::ranges::transform(arrays, data.begin(), &Array::data);
  return data;
}

}  // namespace

Shape joined(Shape outer, std::span<const std::int64_t> inner) {
  for (const std::int64_t size : inner) outer.push_back(size);
  return outer;
}

std::vector<Array> first_state(const StateLayout& layout, std::span<const Variable> variables) {
  std::vector<Array> state;
  for (const StateEntry& entry : std::span(layout).first(layout.size() - variables.size())) {
    const Array& zeros = state.emplace_back(entry.type, entry.shape);
    std::memset(zeros.data(), 0, zeros.bytes());
  }
  for (const Variable& variable : variables) state.push_back(initial_value(variable));
  return state;
}

StateStore::StateStore(std::shared_ptr<Backend> backend, const BackendOptions& options, StateLayout layout,
                       std::int64_t streams, std::span<const Variable> variables)
    : memory_(std::move(backend), options, std::move(layout), streams) {
  if (std::ranges::none_of(variables, [](const Variable& variable) { return variable.initial != nullptr; })) return;
  const std::vector<Array> first = first_state(memory_.layout, variables);
  const Row row;
  write({&row, 1}, data_of(first));
  memory_.slots.make_first_state(row.stream);
}

StreamProgram& StateStore::reader() {
  if (!reader_)
    reader_.emplace(Frame(copying_graph(layout()), slots_of(layout()), layout(), {}), memory_.backend, memory_);
  return *reader_;
}

StreamProgram& StateStore::writer() {
  if (writer_) return *writer_;
  // The new values are fed through slots past those of the state, which is an input that nothing reads.
  Graph graph = copying_graph(layout());
  std::vector<std::size_t> next(layout().size());
  std::iota(next.begin(), next.end(), 0);
  std::vector<std::size_t> slots(next.size());
  std::iota(slots.begin(), slots.end(), layout().back().slot + 1);
  for (const StateEntry& entry : layout()) {
    graph.inputs.push_back(add_tensor(graph, Role::Input, entry));
    slots.push_back(entry.slot);
  }
  return writer_.emplace(Frame(std::move(graph), slots, layout(), next), memory_.backend, memory_);
}

std::vector<Source> StateStore::sources_of(std::span<const void* const> state) const {
  std::vector<Source> sources(layout().back().slot + 1);
  for (std::size_t index = 0; index < state.size(); ++index) {
    const StateEntry& entry = layout()[index];
    const CallArgument first{true, entry.type, state[index], entry.shape.count(), entry.shape};
    sources.push_back({.first = first, .row_stride = std::ssize(first.bytes())});
  }
  return sources;
}

std::vector<Array> StateStore::read(std::span<const Row> rows) {
  std::vector<Array> arrays;
  std::vector<Sink> sinks;
  for (const StateEntry& entry : layout()) {
    arrays.emplace_back(entry.type, joined({std::ssize(rows)}, entry.shape));
    sinks.push_back({entry.type, arrays.back().data(), entry.shape.count()});
  }
  if (!layout().empty()) run_frame(reader(), rows, {{}, sinks});
  return arrays;
}

void StateStore::write(std::span<const Row> rows, std::span<const void* const> state) {
  if (!layout().empty()) run_frame(writer(), rows, {sources_of(state), {}});
}

void StateStore::warm() {
  if (layout().empty()) return;
  const Row row;
  warm_up(reader(), row, {});
  const std::vector<Array> state = read({&row, 1});
  warm_up(writer(), row, {sources_of(data_of(state)), {}});
}

}  // namespace recurra::streams
