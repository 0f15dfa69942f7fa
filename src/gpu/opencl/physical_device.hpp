#pragma once

#include <functional>
#include <string>
#include <vector>

#include "gpu/device/driver.hpp"
#include "gpu/opencl/api.hpp"

namespace recurra::gpu::opencl {

struct PhysicalDevice {
  cl_platform_id platform = nullptr;
  cl_device_id handle = nullptr;
  std::string name;
  AdapterKind kind = AdapterKind::Integrated;
  Capabilities capabilities;
  /// The compiler option for a newer OpenCL C than the default, 1.2, where subgroup functions need one.
  const char* subgroup_language = "";
};

/// Those with OpenCL 1.2, a compiler, 64-bit integers and the host's byte order.
std::vector<PhysicalDevice> find_physical_devices(const std::function<void()>& before_pocl);

}  // namespace recurra::gpu::opencl
