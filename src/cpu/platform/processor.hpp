#pragma once

#include <cstdint>
#include <string>

namespace recurra::cpu {

/// The maker's name for the processor.
std::string processor_name();
/// How many cores the calling thread's affinity and the process's control group allow.
int usable_cores();
/// The bytes of one core's second-level cache.
std::int64_t private_cache_bytes();
/// Whether one core reads the shared cache little faster than memory, as in the mesh of Intel's servers.
bool has_slow_shared_cache();
/// Whether vectors are added by units of their own while others multiply, as on AMD's Zen 4 and later.
bool has_separate_adders();
/// The bytes of memory that the machine and the process's control group allow.
std::int64_t memory_limit();

}  // namespace recurra::cpu
