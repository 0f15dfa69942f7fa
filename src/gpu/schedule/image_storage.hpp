#pragma once

#include "gpu/schedule/plan.hpp"

namespace recurra::gpu {

/// The tensors that a plan's launches let be images: F32 ones within the device's limits, written only in whole texels,
/// never by a launch that also reads them, and never reached as plain memory.
ImageFlags choose_images(const Plan& plan, bool includes_edges);

}  // namespace recurra::gpu
