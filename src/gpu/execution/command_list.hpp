#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "gpu/execution/location.hpp"

namespace recurra::gpu {

/// Adds one dispatch, or several for a grid past the device's limits. Each of those gets its first group in the three
/// words from `own_arguments` on.
void add_dispatches(Dispatch dispatch, const std::array<std::int64_t, 3>& groups, std::size_t own_arguments,
                    const Capabilities& device, std::vector<Command>& commands);

/// Memory that a step reads or writes.
struct Touch {
  const void* resource = nullptr;
  ByteRange range;
  bool written = false;
};

Touch touch_of(const Location& location, ByteRange range, bool written);

/// Remembers what has been touched since the last barrier. It goes by memory, so it sees reuse of the arena too.
class Hazards {
 public:
  /// Whether a step must wait for earlier ones. If so, those are forgotten. The step's own touches are noted.
  bool needs_barrier(std::span<const Touch> touches);
  void clear() { pending_.clear(); }

 private:
  std::vector<Touch> pending_;
};

}  // namespace recurra::gpu
