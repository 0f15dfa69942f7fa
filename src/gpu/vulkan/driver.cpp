#include "gpu/device/driver.hpp"

#include <cstring>

#include "gpu/vulkan/kernel.hpp"
#include "gpu/vulkan/recording.hpp"
#include "gpu/vulkan/storage.hpp"

namespace recurra::gpu {
namespace vulkan {
namespace {

class VulkanDriver final : public Driver {
 public:
  VulkanDriver(const std::shared_ptr<const PhysicalDevice>& device, const DebugSettings& debug)
      : policy_(*device, debug), context_(std::make_shared<Context>(device)) {}

  std::unique_ptr<Buffer> make_buffer(std::int64_t bytes, Memory memory) override {
    return std::make_unique<VulkanBuffer>(context_, bytes, memory);
  }

  /// Kernels touch a mailbox rarely and the host after every run, so it is in host memory.
  std::unique_ptr<Buffer> make_mailbox(std::int64_t bytes) override {
    auto mailbox = make_buffer(bytes, Memory::Download);
    std::memset(mailbox->host(), 0, bytes);
    return mailbox;
  }

  std::unique_ptr<Image> make_image(int width, int height) override {
    return std::make_unique<VulkanImage>(context_, width, height);
  }

  CompiledKernel compile(const KernelSource& source) override { return VulkanKernel::compile(context_, source); }

  std::unique_ptr<Kernel> restore(const KernelSource& source, std::string_view binary) override {
    return VulkanKernel::restore(context_, source, binary);
  }

  std::unique_ptr<Recording> record(std::span<const Command> commands, RecordingKind kind) override {
    return make_recording(context_, policy_, commands, kind);
  }

 private:
  CompletionPolicy policy_;
  std::shared_ptr<Context> context_;
};

}  // namespace
}  // namespace vulkan

std::vector<Adapter> find_vulkan_adapters() {
  const vulkan::Instance* instance = vulkan::create_instance();
  if (instance == nullptr) return {};
  std::vector<Adapter> adapters;
  for (VkPhysicalDevice handle :
       vulkan::enumerate(VkPhysicalDevice{}, instance->vkEnumeratePhysicalDevices, instance->handle)) {
    const auto device = handle != nullptr ? vulkan::PhysicalDevice::examine(*instance, handle) : nullptr;
    if (!device) continue;
    adapters.push_back(
        {device->properties.properties.deviceName, device->kind(), device->capabilities,
         [device](const DebugSettings& debug) { return std::make_unique<vulkan::VulkanDriver>(device, debug); }});
  }
  return adapters;
}

}  // namespace recurra::gpu
