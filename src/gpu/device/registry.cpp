#include <algorithm>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "gpu/device/hardware.hpp"
#include "gpu/device/managed_device.hpp"
#include "gpu/device/process.hpp"
#include "gpu/gpu_backend.hpp"
#include "graph/text.hpp"

namespace recurra::gpu {
namespace {

/// One API's adapters, looked for on first use.
class AdapterList {
 public:
  explicit AdapterList(std::function<std::vector<Adapter>()> find) : find_(std::move(find)) {}

  std::span<const Adapter> best_first() {
    if (is_complete_) return adapters_;
    if (is_forked()) return {};
    const std::lock_guard lock(mutex_);
    if (is_complete_) return adapters_;
    adapters_ = find_();
    if (!adapters_.empty()) note_driver_started();
    std::stable_sort(adapters_.begin(), adapters_.end(), [](const Adapter& a, const Adapter& b) {
      return std::tie(a.kind, a.capabilities.gflops) > std::tie(b.kind, b.capabilities.gflops);
    });
    is_complete_ = true;
    return adapters_;
  }

 private:
  std::function<std::vector<Adapter>()> find_;
  std::mutex mutex_;
  std::atomic<bool> is_complete_ = false;
  std::vector<Adapter> adapters_;
};

struct Registry {
  AdapterList vulkan{find_vulkan_adapters};
  /// PoCL makes its LLVM's symbols global, and a Vulkan driver with another LLVM crashes if it is loaded after that.
  AdapterList opencl{[this] { return find_opencl_adapters([this] { vulkan.best_first(); }); }};
  std::mutex opening;
  /// Opening takes up to a second, so a device stays open for the sessions to come.
  std::map<std::string, std::shared_ptr<ManagedDevice>> open_devices;
};

/// Never destroyed: at exit the drivers may be gone already.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

std::span<const Adapter> adapters_of(std::string_view api) {
  if (api == "vulkan") return registry().vulkan.best_first();
  if (api == "opencl") return registry().opencl.best_first();
  fail("expected the GPU interface \"vulkan\" or \"opencl\", got \"{}\"", api);
}

std::string id_of(std::string_view api, std::size_t index) { return text("{}:{}", api, index); }

const Adapter& adapter_with_id(std::string_view id) {
  const std::string_view api = id.substr(0, id.find(':'));
  const auto adapters = adapters_of(api);
  for (std::size_t i = 0; i < adapters.size(); ++i) {
    if (id_of(api, i) == id) return adapters[i];
  }
  fail("there is no device \"{}\": {} has {} here", id, api, adapters.size());
}

std::map<std::string, std::int64_t> listed_capabilities(const Capabilities& device) {
  const MatrixShape matrix = device.matrix.value_or(MatrixShape{});
  return {
      {"compute_units", device.compute_units},
      {"gflops", static_cast<std::int64_t>(device.gflops)},
      {"groups_run_together", device.groups_run_together},
      {"half_storage", device.half_storage},
      {"int64", device.int64},
      {"matrix_columns", matrix.columns},
      {"matrix_depth", matrix.depth},
      {"matrix_rows", matrix.rows},
      {"max_binding_bytes", device.max_binding_bytes},
      {"max_buffers", device.max_buffers},
      {"max_image_height", device.max_image_size[1]},
      {"max_image_width", device.max_image_size[0]},
      {"max_threads", device.max_threads},
      {"memory_bytes", device.memory_bytes},
      {"shared_bytes", device.shared_bytes},
      {"subgroup_size", device.subgroup_size},
  };
}

Capabilities masked_capabilities(Capabilities device, const DebugSettings& debug) {
  if (const auto mask = debug.text("mask")) {
    if (*mask != "small") fail("RECURRA_DEBUG: expected mask=small, got mask={}", *mask);
    mask_as_small(device);
  }
  device.memory_bytes = std::min(device.memory_bytes, debug.integer("memory_bytes", device.memory_bytes));
  device.max_binding_bytes = std::min(device.max_binding_bytes, debug.integer("binding_bytes", kLargestBinding));
  return device;
}

std::shared_ptr<ManagedDevice> open_adapter(const Adapter& adapter, const DebugSettings& debug) {
  Capabilities capabilities = masked_capabilities(adapter.capabilities, debug);
  auto device =
      std::make_unique<ManagedDevice>(adapter.open(debug), std::move(capabilities), debug.integer("lose_device", 0));
  return share_driver_object(std::move(device));
}

}  // namespace

std::vector<DeviceDescription> describe_devices(std::string_view api) {
  std::vector<DeviceDescription> descriptions;
  for (const Adapter& adapter : adapters_of(api)) {
    descriptions.push_back({id_of(api, descriptions.size()), adapter.name, adapter.capabilities.is_software,
                            listed_capabilities(adapter.capabilities)});
  }
  return descriptions;
}

std::shared_ptr<Device> open_device(std::string_view id, const DebugSettings& debug) {
  fail_if_forked();
  const Adapter& adapter = adapter_with_id(id);
  const std::lock_guard lock(registry().opening);
  // A planted fault concerns one session only.
  if (debug.text("lose_device") || debug.text("memory_bytes")) return open_adapter(adapter, debug);

  std::string key(id);
  for (const char* setting : {"mask", "binding_bytes", "completion", "spin_us"}) {
    key += text(",{}", debug.text(setting).value_or(""));
  }
  std::shared_ptr<ManagedDevice>& device = registry().open_devices[key];
  if (!device || device->is_lost()) {
    device = open_adapter(adapter, debug);
    note_driver_started();
  }
  return device;
}

}  // namespace recurra::gpu
