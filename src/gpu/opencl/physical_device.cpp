#include "gpu/opencl/physical_device.hpp"

#include <CL/cl_ext.h>

#include <algorithm>
#include <array>
#include <bit>

#include "gpu/device/hardware.hpp"
#include "graph/text.hpp"

namespace recurra::gpu::opencl {
namespace {

// A buffer is a pointer and an offset among a kernel's parameters, and an image is at most as large.
constexpr int kParameterBytes = 16;
// NVIDIA's compiler adds a few aligned bytes of its own to a kernel's shared memory.
constexpr int kNvidiaReservedSharedBytes = 64;
// Intel counts execution units, of which up to this many share one workgroup's memory.
constexpr int kIntelUnitsInSubslice = 16;
// With 1,024 threads each, a launch still has no more than 2^31 work items along an axis.
constexpr std::int64_t kMostGroups = (1 << 21) - 1;

class DeviceQueries {
 public:
  explicit DeviceQueries(cl_device_id device)
      : device_(device), extensions_(text(" {} ", string(CL_DEVICE_EXTENSIONS))) {}

  /// Zero if the device refuses.
  template <class T>
  T value(cl_device_info name) const {
    T result{};
    cl().clGetDeviceInfo(device_, name, sizeof(result), &result, nullptr);
    return result;
  }
  template <class T>
  int at_most(cl_device_info name, int most = 1 << 30) const {
    return static_cast<int>(std::min<T>(value<T>(name), most));
  }
  std::string string(cl_device_info name) const { return query_text(cl().clGetDeviceInfo, device_, name); }
  bool flag(cl_device_info name) const { return value<cl_bool>(name) != CL_FALSE; }
  bool has(std::string_view extension) const { return extensions_.find(text(" {} ", extension)) != std::string::npos; }
  /// The version begins "OpenCL <major>.<minor>", so its text compares as its number does.
  bool is_at_least(std::string_view version) const { return string(CL_DEVICE_VERSION) >= text("OpenCL {}", version); }

 private:
  cl_device_id device_;
  std::string extensions_;
};

using Sizes = std::array<std::size_t, 16>;

bool is_usable(const DeviceQueries& device) {
  const bool has_int64 = device.string(CL_DEVICE_PROFILE) == "FULL_PROFILE" || device.has("cles_khr_int64");
  return device.is_at_least("1.2") && has_int64 && device.flag(CL_DEVICE_AVAILABLE) &&
         device.flag(CL_DEVICE_COMPILER_AVAILABLE) &&
         device.flag(CL_DEVICE_ENDIAN_LITTLE) == (std::endian::native == std::endian::little);
}

AdapterKind kind_of(const DeviceQueries& device) {
  if ((device.value<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0) return AdapterKind::Software;
  return device.flag(CL_DEVICE_HOST_UNIFIED_MEMORY) ? AdapterKind::Integrated : AdapterKind::Discrete;
}

void describe_limits(const DeviceQueries& device, Capabilities& limits) {
  const auto widest_group = static_cast<int>(device.value<Sizes>(CL_DEVICE_MAX_WORK_ITEM_SIZES)[0]);
  limits.max_threads = device.at_most<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE, std::min(widest_group, 1024));
  limits.shared_bytes = device.at_most<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE, 64 << 10);
  limits.max_groups = {kMostGroups, 65535, 65535};

  const int parameters =
      device.at_most<std::size_t>(CL_DEVICE_MAX_PARAMETER_SIZE) / kParameterBytes - 1 - kFirstArgumentWords / 4;
  limits.max_buffers = std::min(kMostBuffers, parameters / 2);
  if (device.flag(CL_DEVICE_IMAGE_SUPPORT)) {
    limits.max_images = device.at_most<cl_uint>(CL_DEVICE_MAX_READ_IMAGE_ARGS, std::min(kMostImages, parameters / 3));
    limits.max_written_images =
        device.at_most<cl_uint>(CL_DEVICE_MAX_WRITE_IMAGE_ARGS, std::min(kMostImages / 2, parameters / 6));
    limits.max_image_size = {device.at_most<std::size_t>(CL_DEVICE_IMAGE2D_MAX_WIDTH),
                             device.at_most<std::size_t>(CL_DEVICE_IMAGE2D_MAX_HEIGHT)};
  }

  limits.memory_bytes = static_cast<std::int64_t>(device.value<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE));
  const auto largest_buffer = static_cast<std::int64_t>(device.value<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE));
  limits.binding_alignment = kVectorBytes;
  limits.max_allocation_bytes = largest_buffer - largest_buffer % kVectorBytes;
  limits.max_binding_bytes = std::min(limits.max_allocation_bytes, kLargestBinding);
}

/// NVIDIA's own driver lists neither subgroups nor fp16, but its compiler takes PTX, which has both.
void describe_inline_ptx(const DeviceQueries& device, Capabilities& features) {
  features.inline_ptx = true;
  features.subgroup_size = 32;
  features.shared_bytes -= kNvidiaReservedSharedBytes;
  if (device.value<cl_uint>(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) >= 8) features.matrix = MatrixShape{16, 8, 16};
}

/// Only Intel's extension lets a kernel fix the size of its subgroups.
void describe_subgroups(const DeviceQueries& device, PhysicalDevice& found) {
  const bool has_standard_shuffles = device.has("cl_khr_subgroup_shuffle") && device.is_at_least("2.0");
  if (!device.has("cl_intel_required_subgroup_size")) return;
  if (!has_standard_shuffles && !device.has("cl_intel_subgroups")) return;
  const auto sizes = device.value<Sizes>(CL_DEVICE_SUB_GROUP_SIZES_INTEL);
  for (const int preferred : {16, 8, 32}) {
    if (std::find(sizes.begin(), sizes.end(), static_cast<std::size_t>(preferred)) == sizes.end()) continue;
    found.capabilities.subgroup_size = preferred;
    if (has_standard_shuffles) found.subgroup_language = device.is_at_least("3.0") ? "-cl-std=CL3.0" : "-cl-std=CL2.0";
    return;
  }
}

PhysicalDevice describe(cl_platform_id platform, cl_device_id handle, const DeviceQueries& device) {
  PhysicalDevice found{platform, handle, device.string(CL_DEVICE_NAME), kind_of(device)};
  const std::string platform_name = query_text(cl().clGetPlatformInfo, platform, CL_PLATFORM_NAME);
  Capabilities& capabilities = found.capabilities;
  capabilities.language = Language::OpenClC;
  capabilities.identity = text("{}, {}, {}, driver {}", device.string(CL_DEVICE_VERSION), platform_name, found.name,
                               device.string(CL_DRIVER_VERSION));
  capabilities.vendor = vendor_name(device.value<cl_uint>(CL_DEVICE_VENDOR_ID), device.string(CL_DEVICE_VENDOR));
  capabilities.half_storage = true;  // vstore_half needs no extension.
  capabilities.int64 = true;
  describe_limits(device, capabilities);
  if (platform_name.starts_with("NVIDIA") && device.has("cl_nv_device_attribute_query")) {
    describe_inline_ptx(device, capabilities);
  } else {
    describe_subgroups(device, found);
  }
  int units = device.at_most<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS);
  if (capabilities.vendor == "intel" && found.kind != AdapterKind::Software) {
    units = std::max(1, units / kIntelUnitsInSubslice);
  }
  estimate_hardware(capabilities, found.kind, units);
  return found;
}

template <class Handle, class Query, class... Arguments>
std::vector<Handle> enumerate(Query query, Arguments... arguments) {
  cl_uint count = 0;
  if (query(arguments..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Handle> handles(count);
  if (query(arguments..., count, handles.data(), nullptr) != CL_SUCCESS) return {};
  return handles;
}

}  // namespace

std::vector<PhysicalDevice> find_physical_devices(const std::function<void()>& before_pocl) {
  if (!load_functions()) return {};
  std::vector<PhysicalDevice> devices;
  for (cl_platform_id platform : enumerate<cl_platform_id>(cl().clGetPlatformIDs)) {
    if (query_text(cl().clGetPlatformInfo, platform, CL_PLATFORM_NAME) == "Portable Computing Language") before_pocl();
    for (cl_device_id handle : enumerate<cl_device_id>(cl().clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
      const DeviceQueries queries(handle);
      if (is_usable(queries)) devices.push_back(describe(platform, handle, queries));
    }
  }
  return devices;
}

}  // namespace recurra::gpu::opencl
