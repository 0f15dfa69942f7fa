#include "gpu/execution/failures.hpp"

#include <mutex>
#include <set>

#include "graph/text.hpp"
#include "plan/node_label.hpp"

namespace recurra::gpu {
namespace {

std::mutex stalled_mutex;
std::set<std::string> stalled_devices;

}  // namespace

FailureSite failure_site(const Node& node) {
  const bool has_steps = std::holds_alternative<Recurrence>(node.primitive);
  return {node_label(node), has_steps ? node.inputs[Recurrence::kX].shape()[0] : 0};
}

void raise_failure(const FailureReport& report, const FailureSite& site) {
  const std::int64_t size = report.bound;
  if (report.failure() == Failure::BadIndex) {
    fail("{}: index {} at position {} is out of range: expected {} to {} for an axis of size {}", site.name,
         report.value, report.position, -size, size - 1, size);
  }
  if (report.failure() == Failure::BadLength) {
    fail("{}: the length of row {} is {}, but expected 0 to {}", site.name, report.position, report.value, site.steps);
  }
  if (report.failure() == Failure::OutOfRange) fail("{}: an operand is beyond the range of fp16", site.name);
  fail("{}: a wait between workgroups stalled", site.name);
}

void remember_stall(const Capabilities& device) {
  const std::lock_guard lock(stalled_mutex);
  stalled_devices.insert(device.identity);
}

std::string stall_refusal(const Capabilities& device) {
  const std::lock_guard lock(stalled_mutex);
  return stalled_devices.contains(device.identity) ? "a wait between workgroups has stalled on this device" : "";
}

}  // namespace recurra::gpu
