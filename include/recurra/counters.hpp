#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "recurra/export.h"

namespace recurra {

/// Totals over the process's GPUs, for monitoring and tests: "kernels_compiled" from source, "kernels_loaded" from the
/// disk cache, "submissions", "device_bytes" held now, and "validation_messages".
RECURRA_API std::map<std::string, std::int64_t> gpu_counters();

}  // namespace recurra
