#include "gpu/device/commands.hpp"

#include <algorithm>

#include "gpu/device/driver.hpp"
#include "graph/text.hpp"

namespace recurra::gpu {
namespace {

constexpr std::int64_t kWordBytes = 4;

void check_at_most(std::string_view user, std::string_view what, std::int64_t count, std::int64_t limit) {
  if (count > limit) fail("{}: expected at most {} {} on this device, got {}", user, limit, what, count);
}

void check_range(std::string_view user, const BufferRange& range, std::int64_t alignment) {
  if (range.offset < 0 || range.bytes < 0 || range.bytes > range.buffer->bytes() - range.offset) {
    fail("{}: expected a range within {} bytes, got {} bytes at {}", user, range.buffer->bytes(), range.bytes,
         range.offset);
  }
  if (range.offset % alignment != 0) {
    fail("{}: expected an offset that is a multiple of {}, got {}", user, alignment, range.offset);
  }
}

void check_dispatch(const Dispatch& dispatch, const Capabilities& device) {
  const auto& kernel = static_cast<const Kernel&>(*dispatch.pipeline);
  if (dispatch.bindings.size() != kernel.bindings.size()) {
    fail("{}: expected {} bindings, got {}", kernel.name, kernel.bindings.size(), dispatch.bindings.size());
  }
  for (std::size_t i = 0; i < kernel.bindings.size(); ++i) {
    const auto* range = std::get_if<BufferRange>(&dispatch.bindings[i]);
    const bool takes_buffer = kernel.bindings[i] <= BindingKind::WriteBuffer;
    if (takes_buffer != (range != nullptr)) fail("{}: binding {} mixes up a buffer and an image", kernel.name, i);
    if (range == nullptr) continue;
    check_range(kernel.name, *range, device.binding_alignment);
    check_at_most(kernel.name, "bytes in a binding", range->bytes, device.max_binding_bytes);
  }
  check_at_most(kernel.name, "argument words", std::ssize(dispatch.arguments), kMaxArgumentWords);
  for (std::size_t axis = 0; axis < dispatch.groups.size(); ++axis) {
    check_at_most(kernel.name, "workgroups along an axis", dispatch.groups[axis], device.max_groups[axis]);
  }
}

}  // namespace

bool does_work(const Command& command) {
  if (const auto* dispatch = std::get_if<Dispatch>(&command)) {
    return dispatch->groups[0] > 0 && dispatch->groups[1] > 0 && dispatch->groups[2] > 0;
  }
  if (const auto* copy = std::get_if<CopyBytes>(&command)) return copy->source.bytes > 0;
  if (const auto* fill = std::get_if<FillWords>(&command)) return fill->destination.bytes > 0;
  return false;
}

void check_within_limits(const Command& command, const Capabilities& device) {
  if (!does_work(command)) return;
  if (const auto* dispatch = std::get_if<Dispatch>(&command)) {
    check_dispatch(*dispatch, device);
  } else if (const auto* copy = std::get_if<CopyBytes>(&command)) {
    check_range("copy", copy->source, kWordBytes);
    check_range("copy", copy->destination, kWordBytes);
    check_at_most("copy", "bytes", copy->source.bytes, copy->destination.bytes);
  } else {
    const BufferRange& filled = std::get<FillWords>(command).destination;
    check_range("fill", filled, kWordBytes);
    if (filled.bytes % kWordBytes != 0) fail("fill: expected whole words, got {} bytes", filled.bytes);
  }
}

void check_within_limits(const KernelSource& source, const Capabilities& device) {
  const auto count = [&](BindingKind kind) { return std::count(source.bindings.begin(), source.bindings.end(), kind); };
  check_at_most(source.name, "threads in a workgroup", source.threads, device.max_threads);
  check_at_most(source.name, "buffers", count(BindingKind::ReadBuffer) + count(BindingKind::WriteBuffer),
                device.max_buffers);
  check_at_most(source.name, "images to read", count(BindingKind::ReadImage), device.max_images);
  check_at_most(source.name, "images to write", count(BindingKind::WriteImage), device.max_written_images);
}

}  // namespace recurra::gpu
