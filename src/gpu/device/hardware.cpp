#include "gpu/device/hardware.hpp"

#include <algorithm>
#include <array>

#include "cpu/platform/processor.hpp"

namespace recurra::gpu {
namespace {

/// A vendor's recent hardware. A unit is what runs a workgroup: a multiprocessor, compute unit, subslice or core.
/// NVIDIA's row is measured on an H100. The others come from data sheets.
struct Family {
  std::uint32_t vendor_id;
  std::string_view vendor;
  bool groups_run_together;
  int registers_per_unit;
  int max_registers_per_thread;
  double gflops_per_unit;
  double matrix_gflops_per_unit;
  double memory_gb_per_s_per_unit;
  double launch_us;
  double submit_us;
  double watchdog_ms;
};

// clang-format off
constexpr std::array<Family, 6> kFamilies = {{
    {0x10DE, "nvidia",   true,  65536, 255, 417, 4550, 21.2,  3,  10, 2000},
    {0x1002, "amd",      true,  65536, 256, 250,  900,  8.0,  4,  30, 2000},
    {0x8086, "intel",    true,  16384,  64, 300, 1200, 10.0,  6,  50,  640},
    {0x5143, "qualcomm", false, 16384,  64, 250,  500, 10.0, 15, 200,  500},
    {0x13B5, "arm",      false, 16384,  64,  80,  160,  4.0, 20, 200,  500},
    {0x106B, "apple",    false, 32768, 128, 300,  300,  9.0, 10, 150, 2000},
}};
constexpr Family kUnknownFamily =  {0, "", false, 8192, 64, 50, 50, 5.0, 20, 200, 500};
constexpr Family kSoftwareFamily = {0, "", false, 8192, 64,  2,  2, 2.0, 30,  80, 2000};
// clang-format on

// Larger cards come with faster buses, in about this proportion.
constexpr double kMemoryToBusRatio = 60;
constexpr double kSlowestBusGbPerS = 6;
constexpr double kSystemMemoryGbPerS = 80;

const Family& family_of(std::string_view vendor, AdapterKind kind) {
  if (kind == AdapterKind::Software) return kSoftwareFamily;
  for (const Family& family : kFamilies) {
    if (family.vendor == vendor) return family;
  }
  return kUnknownFamily;
}

/// Too few only costs speed, while too many would stall kernels whose workgroups wait for each other.
int guess_units(AdapterKind kind) {
  if (kind == AdapterKind::Software) return cpu::usable_cores();
  return kind == AdapterKind::Discrete ? 6 : 2;
}

template <class T>
void lower(T& limit, std::type_identity_t<T> most) {
  limit = std::min(limit, most);
}

}  // namespace

std::string vendor_name(std::uint32_t vendor_id, std::string_view otherwise) {
  for (const Family& family : kFamilies) {
    if (family.vendor_id == vendor_id) return std::string(family.vendor);
  }
  return std::string(otherwise);
}

void estimate_hardware(Capabilities& device, AdapterKind kind, int reported_units) {
  const Family& family = family_of(device.vendor, kind);
  const int units = reported_units > 0 ? reported_units : guess_units(kind);
  device.is_software = kind == AdapterKind::Software;
  device.compute_units = units;
  device.groups_run_together = family.groups_run_together;
  device.registers_per_unit = family.registers_per_unit;
  device.max_registers_per_thread = family.max_registers_per_thread;
  device.gflops = family.gflops_per_unit * units;
  device.matrix_gflops = device.matrix ? family.matrix_gflops_per_unit * units : 0;
  device.memory_gb_per_s = family.memory_gb_per_s_per_unit * units;
  if (kind == AdapterKind::Discrete) {
    device.transfer_gb_per_s = std::max(kSlowestBusGbPerS, device.memory_gb_per_s / kMemoryToBusRatio);
  } else {
    lower(device.memory_gb_per_s, kSystemMemoryGbPerS);
    device.transfer_gb_per_s = device.memory_gb_per_s / 2;
  }
  device.launch_us = family.launch_us;
  device.submit_us = family.submit_us;
  device.watchdog_ms = family.watchdog_ms;
}

void mask_as_small(Capabilities& device) {
  device.identity += " (small)";
  lower(device.max_threads, 128);
  lower(device.shared_bytes, 16 << 10);
  lower(device.max_buffers, 8);
  lower(device.max_images, 8);
  lower(device.max_written_images, 4);
  for (int& size : device.max_image_size) lower(size, 4096);
  for (std::int64_t& groups : device.max_groups) lower(groups, 65535);
  lower(device.max_binding_bytes, 128 << 20);
  lower(device.max_allocation_bytes, 1 << 30);
  device.binding_alignment = std::max<std::int64_t>(device.binding_alignment, 256);
  device.shares_host_memory = false;
  device.subgroup_size = 0;
  device.half_storage = false;
  device.int64 = false;
  device.matrix.reset();
  device.matrix_gflops = 0;
  device.inline_ptx = false;
  device.groups_run_together = false;
  lower(device.registers_per_unit, 8192);
  lower(device.max_registers_per_thread, 64);
}

}  // namespace recurra::gpu
