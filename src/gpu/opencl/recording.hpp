#pragma once

#include <memory>
#include <span>

#include "gpu/opencl/context.hpp"

namespace recurra::gpu::opencl {

std::unique_ptr<Recording> make_recording(const std::shared_ptr<Context>& context, std::span<const Command> commands,
                                          bool timed);

}  // namespace recurra::gpu::opencl
