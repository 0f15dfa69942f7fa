#include "gpu/execution/command_list.hpp"

#include <algorithm>

#include "gpu/codegen/generator.hpp"

namespace recurra::gpu {
namespace {

/// Past this many, a barrier costs less than looking through them.
constexpr std::size_t kMostPending = 1024;

bool conflict(const Touch& a, const Touch& b) {
  return a.resource == b.resource && (a.written || b.written) && a.range.begin < b.range.end &&
         b.range.begin < a.range.end;
}

}  // namespace

void add_dispatches(Dispatch dispatch, const std::array<std::int64_t, 3>& groups, std::size_t own_arguments,
                    const Capabilities& device, std::vector<Command>& commands) {
  if (!splits_grid(groups, device)) {
    std::ranges::transform(groups, dispatch.groups.begin(),
                           [](auto count) { return static_cast<std::uint32_t>(count); });
    commands.emplace_back(std::move(dispatch));
    return;
  }
  const auto& most = device.max_groups;
  std::array<std::int64_t, 3> first = {};
  for (first[2] = 0; first[2] < groups[2]; first[2] += most[2]) {
    for (first[1] = 0; first[1] < groups[1]; first[1] += most[1]) {
      for (first[0] = 0; first[0] < groups[0]; first[0] += most[0]) {
        for (std::size_t axis = 0; axis < 3; ++axis) {
          dispatch.arguments[own_arguments + axis] = static_cast<std::uint32_t>(first[axis]);
          dispatch.groups[axis] = static_cast<std::uint32_t>(std::min(most[axis], groups[axis] - first[axis]));
        }
        commands.emplace_back(dispatch);
      }
    }
  }
}

Touch touch_of(const Location& location, ByteRange range, bool written) {
  if (location.image) return {location.image.get(), {0, 1}, written};
  return {location.buffer.get(), {location.offset + range.begin, location.offset + range.end}, written};
}

bool Hazards::needs_barrier(std::span<const Touch> touches) {
  const bool needed =
      pending_.size() > kMostPending ||
      std::find_first_of(pending_.begin(), pending_.end(), touches.begin(), touches.end(), conflict) != pending_.end();
  if (needed) clear();
  pending_.insert(pending_.end(), touches.begin(), touches.end());
  return needed;
}

}  // namespace recurra::gpu
