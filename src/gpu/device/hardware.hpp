#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "gpu/device/driver.hpp"

namespace recurra::gpu {

/// Kernels do their address arithmetic in 32 bits.
constexpr std::int64_t kLargestBinding = std::int64_t{1} << 31;
constexpr int kMostBuffers = 64;
constexpr int kMostImages = 32;

/// Our name for the owner of a PCI vendor id, else `otherwise`.
std::string vendor_name(std::uint32_t vendor_id, std::string_view otherwise);

/// Fills in what no API reports, from the vendor, the matrix shape and the number of units (zero if unknown).
void estimate_hardware(Capabilities& device, AdapterKind kind, int reported_units);

/// No subgroups, fp16 or int64, 16 KiB of shared memory, 128 threads a group, and few bindings, of 128 MiB.
void mask_as_small(Capabilities& device);

}  // namespace recurra::gpu
