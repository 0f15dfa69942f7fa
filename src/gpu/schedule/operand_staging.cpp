#include "gpu/schedule/operand_staging.hpp"

#include <algorithm>
#include <map>

#include "gpu/codegen/bindings.hpp"
#include "gpu/kernels/candidates.hpp"
#include "gpu/kernels/launch_helpers.hpp"
#include "graph/text.hpp"

namespace recurra::gpu {
namespace {

constexpr std::int64_t kWordBytes = 4;

/// A binding that gives way to a stretch of the scratch tensor. Its layout stays, so the accessors do too.
struct Staged {
  ByteRange range;
  std::int64_t start = 0;  ///< In bytes of the scratch tensor.
};

std::vector<Binding> surplus_of(const Launch& launch, const Target& target) {
  std::vector<Binding> bindings = bindings_of(launch, target.graph.tensors, {}, target.device);
  const std::int64_t needed = std::ssize(bindings);
  if (needed <= target.device.max_buffers) return {};
  std::erase_if(bindings, [&](const Binding& binding) {
    return binding.is_raw || (binding.written() && target.graph.tensors[binding.tensor].role == Role::Persistent);
  });
  const std::int64_t surplus = needed - target.device.max_buffers + 1;
  if (surplus > std::ssize(bindings)) {
    fail("the kernel {} needs {} buffers, but this device binds at most {}", launch.files.back(), needed,
         target.device.max_buffers);
  }
  // What is only read needs one copy, not two.
  std::ranges::stable_sort(bindings, {},
                           [](auto& binding) { return std::pair(binding.written(), binding.range.size()); });
  bindings.resize(surplus);
  return bindings;
}

// All that a view spans, gaps included.
Value span_of(Value value) {
  const Extent reach = extent(value.view);
  value.view = {{reach.highest - reach.lowest + 1}, {1}, reach.lowest};
  return value;
}

// A Scatter's target is a broadcast, and a copy must not write an element twice.
Value without_repeats(Value value) {
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (value.view.strides[axis] == 0) value.view.shape[axis] = 1;
  }
  return value;
}

}  // namespace

std::vector<Node> stage_surplus_operands(Launch& launch, const Target& target, Schedule& schedule) {
  const std::vector<Operand> operands = operands_of(launch, target.graph.tensors);
  if (std::ssize(operands) < target.device.max_buffers) return {};
  const std::vector<Binding> surplus = surplus_of(launch, target);
  if (surplus.empty()) return {};

  std::multimap<TensorId, Staged> places;
  std::int64_t bytes = 0;
  for (const Binding& binding : surplus) {
    places.insert({binding.tensor, {binding.range, bytes}});
    bytes += binding.range.size();
  }
  const TensorId scratch = schedule.scratch(DataType::Int32, {bytes / kWordBytes}).tensor;

  std::vector<Node> copies_out;
  for (const Operand& operand : operands) {
    const Value original = *operand.value;
    const ByteRange range = range_to_bind(original.view, original.element(), target.device);
    const auto [first, last] = places.equal_range(original.tensor);
    const auto place = std::find_if(first, last, [&](const auto& entry) {
      return entry.second.range.begin <= range.begin && range.end <= entry.second.range.end;
    });
    if (operand.raw != nullptr || place == last) continue;
    Value& moved = operand.changeable();
    moved.tensor = scratch;
    moved.view.offset +=
        (place->second.start - place->second.range.begin) / static_cast<std::int64_t>(byte_size(moved.element()));
    if (original.count() == 0) continue;
    // A launch may leave some of a written operand alone, so that goes in too.
    schedule.run(copy_node(span_of(original), span_of(moved)));
    if (operand.written) copies_out.push_back(copy_node(without_repeats(moved), without_repeats(original)));
  }
  return copies_out;
}

}  // namespace recurra::gpu
