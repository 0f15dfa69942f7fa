#include "recurra/recurra.hpp"

#include "cpu/cpu_backend.hpp"
#include "gpu/gpu_backend.hpp"
#include "plan/interrupt.hpp"
#include "runtime/device_chooser.hpp"

namespace recurra {

std::string_view version() { return RECURRA_VERSION; }

std::vector<DeviceDescription> devices() {
  std::vector<DeviceDescription> all = {cpu::describe_device()};
  for (const std::string_view api : kGpuApis) {
    for (DeviceDescription& device : gpu::describe_devices(api)) all.push_back(std::move(device));
  }
  return all;
}

void on_interrupt_poll(void (*check)()) { set_interrupt_check(check); }

}  // namespace recurra
