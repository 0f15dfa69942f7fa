#pragma once

#include <functional>

#include "gpu/opencl/context.hpp"

namespace recurra::gpu::opencl {

/// Enqueues one command, with all else prepared. The event may be null.
using Step = std::function<void(cl_command_queue, cl_event*)>;

/// For a command that does work.
Step make_step(const Context& context, const Command& command);

}  // namespace recurra::gpu::opencl
