#include "gpu/device/counters.hpp"

#include <array>
#include <atomic>

#include "recurra/counters.hpp"

namespace recurra {
namespace {

constexpr std::array kCounterNames = {"kernels_compiled", "kernels_loaded", "submissions", "device_bytes",
                                      "validation_messages"};
std::array<std::atomic<std::int64_t>, kCounterNames.size()> totals;

}  // namespace

void gpu::add_to_counter(Counter counter, std::int64_t amount) {
  totals[static_cast<std::size_t>(counter)].fetch_add(amount, std::memory_order_relaxed);
}

std::map<std::string, std::int64_t> gpu_counters() {
  std::map<std::string, std::int64_t> named;
  for (std::size_t i = 0; i < totals.size(); ++i) named[kCounterNames[i]] = totals[i];
  return named;
}

}  // namespace recurra
