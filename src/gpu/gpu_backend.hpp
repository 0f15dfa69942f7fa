#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "plan/backend.hpp"

namespace recurra::gpu {

/// The devices of "vulkan" or "opencl", best first. Empty where the API has no loader or driver.
std::vector<DeviceDescription> describe_devices(std::string_view api);
std::shared_ptr<Backend> make_backend(const DeviceDescription& device, const BackendOptions& options);

}  // namespace recurra::gpu
