#pragma once

#include <string_view>
#include <vector>

#include "recurra/arrays.hpp"
#include "recurra/error.hpp"
#include "recurra/export.h"
#include "recurra/model.hpp"
#include "recurra/reports.hpp"
#include "recurra/session.hpp"
#include "recurra/streams.hpp"
#include "recurra/tuning.hpp"
#include "recurra/types.hpp"

namespace recurra {

/// "major.minor.patch".
RECURRA_API std::string_view version();

/// The CPU, then the devices of Vulkan and of OpenCL, each best first. This loads their drivers.
RECURRA_API std::vector<DeviceDescription> devices();

/// Long calls run `check` on the calling thread about every 50 ms. It throws to abandon the call. Null removes it.
RECURRA_API void on_interrupt_poll(void (*check)());

}  // namespace recurra
