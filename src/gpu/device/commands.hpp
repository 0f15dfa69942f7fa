#pragma once

#include "gpu/device/device.hpp"

namespace recurra::gpu {

/// False for barriers, and for commands over no bytes or no workgroups, which the APIs refuse.
bool does_work(const Command& command);

/// Drivers do not check these, and a fault in planning must be an Error rather than a stray write.
void check_within_limits(const Command& command, const Capabilities& device);
void check_within_limits(const KernelSource& source, const Capabilities& device);

}  // namespace recurra::gpu
