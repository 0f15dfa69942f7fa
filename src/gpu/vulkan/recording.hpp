#pragma once

#include <memory>
#include <span>

#include "gpu/vulkan/completion.hpp"

namespace recurra::gpu::vulkan {

std::unique_ptr<Recording> make_recording(const std::shared_ptr<Context>& context, const CompletionPolicy& policy,
                                          std::span<const Command> commands, RecordingKind kind);

}  // namespace recurra::gpu::vulkan
