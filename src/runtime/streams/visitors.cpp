#include "runtime/streams/visitors.hpp"

#include <algorithm>
#include <utility>

#include "graph/text.hpp"

namespace recurra::streams {

Advancer::Advancer(const Engine& engine, const Call& call, OutputAllocator& outputs,
                   std::span<const OutputBuffer> named)
    : model_(*engine.model),
      signature_(engine.signature),
      call_(call),
      outputs_(outputs),
      named_(named),
      sinks_(model_.outputs.size()),
      shapes_(model_.outputs.size()) {}

void Advancer::allocate(const Frame& frame) {
  for (const OutputBuffer& buffer : named_) {
    if (std::ranges::count(frame.visible, signature_.output_index(buffer.name)) == 0) {
      fail("output {:?} is state, which the streams hold: use get_state", buffer.name);
    }
  }
  for (const std::size_t output : frame.visible) {
    const Value& value = frame.graph.outputs[output];
    shapes_.emplace_back(output, value.shape());
    void* data = outputs_.allocate(output, value.type, joined(call_.outer_shape(), value.shape()));
    sinks_.push_back({value.type, data, static_cast<std::size_t>(value.count()), std::ssize(call_.rows)});
    if (call_.outer_shape().size() == 2) sinks_.back().clear_tails(call_.rows, call_.frames());
  }
}

void Advancer::prepare(const Frame& frame) {
  if (!std::exchange(is_allocated_, true)) return allocate(frame);
  for (std::size_t index = 0; index < shapes_.size(); ++index) {
    const auto& [output, shape] = shapes_[index];
    const Value& value = frame.graph.outputs[output];
    if (frame.visible[index] != output || value.type != sinks_[index].type ||
        !std::ranges::equal(value.shape(), shape)) {
      fail("output {:?} has the shape {} for some streams or frames and {} for others, so no one array can hold it",
           model_.outputs[output].name, to_string(shape), to_string(value.shape()));
    }
  }
}

void Advancer::at_model(StreamProgram& model, std::span<Row> rows) {
  prepare(model.frame());
  if (to_end) return run_to_end(model, rows, {call_.sources, sinks_});
  run_frame(model, rows, {call_.sources, sinks_});
  for (Row& row : rows) ++row.frame;
}

void Explainer::at_probe(StreamProgram& probe, std::span<const Row> /*rows*/) {
  const Value& answer = probe.frame().graph.outputs[0];
  host_reads_.push_back(text("{} {} for each stream, from its {}", type_name(answer.type), to_string(answer.shape()),
                             probe.frame().links.empty() ? "feeds" : "state"));
}

void Explainer::at_model(StreamProgram& model, std::span<Row> /*rows*/) {
  const std::int64_t rows = frames_ > 1 ? model.sizes().scan_rows() : model.sizes().largest();
  const std::int64_t frames = chunk_frames(model, rows, frames_);
  const Executable& executable = model.executable(frames, rows);
  lines += to_string(PlanReport{device_.id, device_.name, text("runs of {} streams and {} frames", rows, frames),
                                host_reads_, executable.launches(), executable.memory_bytes()});
}

}  // namespace recurra::streams
