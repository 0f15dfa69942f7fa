#include "cpu/platform/processor.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <thread>
#include <vector>

namespace recurra::cpu {
namespace {

/// What follows the separator on the first line of a file that starts with `key`.
std::string find_entry(const char* path, const std::string& key, const std::string& separator) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const std::size_t position = line.find(separator);
    if (line.starts_with(key) && position != std::string::npos) return line.substr(position + separator.size());
  }
  return {};
}

/// The folders of the process's control group and of those above it, whose limits all apply.
std::vector<std::string> control_groups() {
  std::vector<std::string> folders = {"/sys/fs/cgroup"};
  for (std::string group = find_entry("/proc/self/cgroup", "0", "::"); group.size() > 1;
       group.resize(group.rfind('/'))) {
    folders.push_back("/sys/fs/cgroup" + group);
    if (group.front() != '/') break;
  }
  return folders;
}

/// Lowers `cores` to a quota of time in each period. An absent or unlimited quota reads as no positive number.
void apply_quota(std::istream& quota_file, std::istream& period_file, std::int64_t& cores) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (quota_file >> quota && period_file >> period && quota > 0 && period > 0) {
    cores = std::clamp<std::int64_t>(quota / period, 1, cores);
  }
}

int allowed_cores() {
  std::int64_t cores = std::numeric_limits<int>::max();
  for (const std::string& folder : control_groups()) {
    std::ifstream limit(folder + "/cpu.max");
    apply_quota(limit, limit, cores);
  }
  std::ifstream first_version_quota("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
  std::ifstream first_version_period("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  apply_quota(first_version_quota, first_version_period, cores);
  return static_cast<int>(cores);
}

std::int64_t allowed_memory() {
  std::int64_t bytes = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  std::vector<std::string> paths = {"/sys/fs/cgroup/memory/memory.limit_in_bytes"};
  for (const std::string& folder : control_groups()) paths.push_back(folder + "/memory.max");
  for (const std::string& path : paths) {
    if (std::int64_t limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

}  // namespace

std::string processor_name() {
  static const std::string name = find_entry("/proc/cpuinfo", "model name", ": ");
  return name.empty() ? "CPU" : name;
}

int usable_cores() {
  static const int allowed = allowed_cores();
#ifdef CPU_COUNT
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) return std::min(allowed, CPU_COUNT(&cores));
#endif
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, allowed);
}

std::int64_t private_cache_bytes() {
  static const std::int64_t bytes = [] {
#ifdef _SC_LEVEL2_CACHE_SIZE
    // The C library knows already on x86, and the system's file is slow to open.
    if (const std::int64_t known = sysconf(_SC_LEVEL2_CACHE_SIZE); known > 0) return known;
#endif
    std::int64_t kibibytes = 0;
    return 1024 * (std::ifstream("/sys/devices/system/cpu/cpu0/cache/index2/size") >> kibibytes ? kibibytes : 512);
  }();
  return bytes;
}

bool has_slow_shared_cache() {
#ifdef __x86_64__
  return __builtin_cpu_is("intel") && __builtin_cpu_supports("avx512f");
#else
  return false;
#endif
}

bool has_separate_adders() {
#ifdef __x86_64__
  return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512f");
#else
  return false;
#endif
}

std::int64_t memory_limit() {
  static const std::int64_t allowed = allowed_memory();
  return allowed;
}

}  // namespace recurra::cpu
