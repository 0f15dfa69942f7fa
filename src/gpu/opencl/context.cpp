#include "gpu/opencl/context.hpp"

#include <array>
#include <utility>

namespace recurra::gpu::opencl {
namespace {

Owned<cl_context> create_context(const PhysicalDevice& device) {
  const std::array<cl_context_properties, 3> properties = {CL_CONTEXT_PLATFORM,
                                                           reinterpret_cast<cl_context_properties>(device.platform), 0};
  return create("open the device", cl().clCreateContext, properties.data(), 1, &device.handle, nullptr, nullptr);
}

}  // namespace

Context::Context(PhysicalDevice physical_device, const DebugSettings& debug)
    : device(std::move(physical_device)),
      waits_for_queue(debug.text("completion") == "finish"),
      handle(create_context(device)),
      queue(create_queue(0)) {}

Owned<cl_command_queue> Context::create_queue(cl_command_queue_properties properties) const {
  return create("create a queue", cl().clCreateCommandQueue, handle.get(), device.handle, properties);
}

}  // namespace recurra::gpu::opencl
