#include "runtime/tracer.hpp"

#include "passes/passes.hpp"
#include "runtime/engine.hpp"

namespace recurra {

Tracer::Tracer(Engine& engine, Arguments arguments, std::vector<Guard> answered)
    : engine_(engine), arguments_(arguments), guards_(std::move(answered)) {}

Trace Tracer::trace() {
  Builder builder(*this);
  const std::vector<Slot>& slots = engine_.signature.slots();
  std::vector<Value> values(slots.size());
  const auto dims = [](const Shape& shape) { return Dims(shape.begin(), shape.end()); };
  for (std::size_t index = 0; index < slots.size(); ++index) {
    const Slot& slot = slots[index];
    if (slot.kind == SlotKind::Constant) {
      values[index] = builder.constant(slot.info.type, dims(slot.fixed.shape()), slot.constant);
    } else if (arguments_[index].present) {
      values[index] = builder.input(slot.info.type, dims(arguments_[index].shape));
      slots_.push_back(index);
    }
  }
  const std::vector<Value> outputs = engine_.model->trace(builder, values);
  Graph graph = with_recurrences(builder.finish(outputs));
  return {std::move(graph), std::move(slots_), std::move(guards_)};
}

std::vector<ConstantPtr> Tracer::fold(const Graph& graph) {
  timer_.poll();
  return engine_.folds.fold(graph);
}

Graph Tracer::with_recurrences(Graph graph) { return find_recurrences(std::move(graph), *this); }

ConstantPtr Tracer::read(Graph probe, bool speculative) {
  timer_.poll();
  if (reads_ == guards_.size()) {
    Tracer folder(engine_);
    auto made = std::make_shared<const Probe>(std::move(probe), slots_, speculative, engine_.devices, folder);
    ConstantPtr result = made->keep(made->run(arguments_).unclaimed_output(0));
    guards_.push_back({std::move(made), std::move(result)});
  }
  return guards_[reads_++].expected;
}

}  // namespace recurra
