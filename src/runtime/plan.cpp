#include "runtime/plan.hpp"

#include <algorithm>

namespace recurra {
namespace {

/// About what a node's views and expressions take on the heap. It matters for unrolled loops.
constexpr std::int64_t kBytesPerNode = 1024;

}  // namespace

Plan::Plan(const Trace& trace, PlacedGraph placed, Arguments arguments, Transfers transfers)
    : transfers_(transfers), guards_(trace.guards), program_(std::move(placed), trace.slots) {
  for (const CallArgument& argument : arguments) shapes_.push_back(argument.traced_shape());
  fixed_bytes_ = kBytesPerNode * std::ssize(program_.graph().nodes);
  for (const Guard& guard : guards_) {
    fixed_bytes_ += std::ssize(guard.expected->bytes()) + 2 * kBytesPerNode * std::ssize(guard.probe->graph().nodes);
    has_device_probes_ |= !guard.probe->is_on_host();
    if (!guard.probe->is_on_host()) continue;
    for (const std::size_t slot : guard.probe->slots()) {
      if (std::ranges::find(witnesses_, slot, &Witness::slot) != witnesses_.end()) continue;
      witnesses_.push_back({slot, arguments[slot].copy()});
      fixed_bytes_ += std::ssize(arguments[slot].bytes());
    }
  }
}

bool Plan::has_shapes_of(Arguments arguments, Transfers transfers) const {
  return transfers == transfers_ && std::ranges::equal(arguments, shapes_, &CallArgument::matches);
}

bool Plan::is_witnessed(const Guard& guard, Arguments arguments) const {
  return guard.probe->is_on_host() && std::ranges::all_of(guard.probe->slots(), [&](std::size_t slot) {
           return arguments[slot].equals(std::ranges::find(witnesses_, slot, &Witness::slot)->value);
         });
}

bool Plan::is_witnessed(Arguments arguments) const {
  return !has_device_probes_ && std::ranges::all_of(witnesses_, [&](const Witness& witness) {
    return arguments[witness.slot].equals(witness.value);
  });
}

std::int64_t Plan::memory_bytes() const {
  std::int64_t bytes = fixed_bytes_ + program_.memory_bytes();
  for (const Guard& guard : guards_) bytes += guard.probe->program().memory_bytes();
  return bytes;
}

PlanReport Plan::report(const Signature& signature, const Executable& executable) const {
  const DeviceDescription& device = program_.placed().backend->device();
  PlanReport report{.device = device.id,
                    .device_name = device.name,
                    .reason = program_.placed().reason,
                    .launches = executable.launches(),
                    .memory_bytes = executable.memory_bytes()};
  for (const Guard& guard : guards_) report.host_reads.push_back(guard.describe(signature));
  return report;
}

}  // namespace recurra
