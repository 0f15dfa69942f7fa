#include "runtime/device_chooser.hpp"

#include <algorithm>

#include "cpu/cpu_backend.hpp"
#include "gpu/gpu_backend.hpp"
#include "graph/text.hpp"
#include "recurra/recurra.hpp"

namespace recurra {
namespace {

// No GPU is known to beat these, so lighter work need not even load a driver.
constexpr double kFastestSubmitUs = 15;
constexpr double kFastestLaunchUs = 3;

std::shared_ptr<Backend> open_named(std::string_view name, const BackendOptions& options) {
  if (name == "cpu") return cpu::make_backend(options);
  const std::string_view api = name.substr(0, name.find(':'));
  if (std::ranges::find(kGpuApis, api) == kGpuApis.end()) {
    fail(R"(expected the device "auto", "cpu", "vulkan", "opencl" or an id such as "vulkan:0", got {:?})", name);
  }
  for (const DeviceDescription& device : gpu::describe_devices(api)) {
    if (name == api || name == device.id) return gpu::make_backend(device, options);
  }
  std::string known;
  for (const DeviceDescription& device : devices()) {
    known += text("{}{} ({})", known.empty() ? "" : ", ", device.id, device.name);
  }
  fail("there is no device {:?}: this machine has {}", name, known);
}

}  // namespace

PlacedGraph place_on(std::shared_ptr<Backend> backend, Graph graph, std::string reason) {
  auto fused = std::make_shared<const Graph>(fuse(std::move(graph), backend->fusion_limits()));
  return {std::move(backend), std::move(fused), std::move(reason)};
}

DeviceChooser::DeviceChooser(std::string_view device, BackendOptions options)
    : options_(std::move(options)),
      automatic_(device == "auto"),
      primary_(open_named(automatic_ ? "cpu" : device, options_)) {}

const std::shared_ptr<Backend>& DeviceChooser::host() {
  std::call_once(host_made_, [this] { host_ = cpu::make_backend({.threads = 1}); });
  return host_;
}

void DeviceChooser::open_best_gpu() {
  // Tests have only software drivers with which to exercise the choice.
  const bool allow_software = options_.debug.integer("auto_software", 0) != 0;
  for (const std::string_view api : kGpuApis) {
    try {
      for (const DeviceDescription& device : gpu::describe_devices(api)) {
        if (device.is_software && !allow_software) continue;
        gpu_ = gpu::make_backend(device, options_);
        return;
      }
    } catch (const Error& error) {
      why_no_gpu_ = text("{} cannot be used: {}", api, error.what());
    }
  }
}

PlacedGraph DeviceChooser::place(Graph graph, Transfers transfers) {
  if (!automatic_) return place_on(primary_, std::move(graph), "as requested");

  PlacedGraph on_cpu = place_on(primary_, graph, {});
  const double cpu_us = primary_->estimate_us(*on_cpu.graph, transfers);
  const double floor_us = kFastestSubmitUs + kFastestLaunchUs * static_cast<double>(on_cpu.graph->nodes.size());
  if (cpu_us <= floor_us) {
    on_cpu.reason =
        text("auto: about {:.1f} us on the CPU, and any GPU needs {:.0f} us to launch it", cpu_us, floor_us);
    return on_cpu;
  }
  std::call_once(gpu_sought_, [this] { open_best_gpu(); });
  if (!gpu_) {
    on_cpu.reason = "auto: " + why_no_gpu_;
    return on_cpu;
  }
  try {
    PlacedGraph on_gpu = place_on(gpu_, std::move(graph), {});
    const double gpu_us = gpu_->estimate_us(*on_gpu.graph, transfers);
    PlacedGraph& faster = gpu_us < cpu_us ? on_gpu : on_cpu;
    faster.reason = text("auto: about {:.0f} us on the CPU, and {:.0f} us on {}{}", cpu_us, gpu_us, gpu_->device().id,
                         transfers == Transfers::All ? " with its copies" : "");
    return std::move(faster);
  } catch (const Error& error) {
    on_cpu.reason = text("auto: {} cannot run it: {}", gpu_->device().id, error.what());
    return on_cpu;
  }
}

}  // namespace recurra
