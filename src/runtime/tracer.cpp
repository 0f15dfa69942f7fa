#include "runtime/tracer.hpp"

#include "passes/passes.hpp"
#include "plan/interrupt.hpp"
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
  Graph graph = find_recurrences(builder.finish(outputs), *this);
  return {std::move(graph), std::move(slots_), std::move(guards_)};
}

std::vector<ConstantPtr> Tracer::fold(const Graph& graph) {
  allow_interrupt();
  return engine_.folds.fold(graph);
}

ConstantPtr Tracer::read(Graph probe, bool speculative) {
  allow_interrupt();
  if (reads_ == guards_.size()) {
    Tracer folder(engine_);
    auto made = std::make_shared<const Probe>(std::move(probe), slots_, speculative, engine_.devices, folder);
    ConstantPtr result = made->keep(made->run(arguments_).unclaimed_output(0));
    guards_.push_back({std::move(made), std::move(result)});
  }
  return guards_[reads_++].expected;
}

/// Unrolling a long loop takes a while, and comes here at every trip.
void Tracer::allow_interrupt() {
  const auto now = std::chrono::steady_clock::now();
  if (now - last_poll_ < std::chrono::milliseconds(50)) return;
  last_poll_ = now;
  poll_interrupt();
}

}  // namespace recurra
