#include "gpu/device/driver.hpp"

#include "gpu/opencl/program.hpp"
#include "gpu/opencl/recording.hpp"
#include "gpu/opencl/storage.hpp"

namespace recurra::gpu {
namespace opencl {
namespace {

class OpenClDriver final : public Driver {
 public:
  OpenClDriver(const PhysicalDevice& device, const DebugSettings& debug)
      : context_(std::make_shared<Context>(device, debug)) {}

  std::unique_ptr<Buffer> make_buffer(std::int64_t bytes, Memory memory) override {
    if (memory == Memory::Device) return std::make_unique<DeviceBuffer>(*context_, bytes);
    return std::make_unique<PinnedBuffer>(context_, bytes);
  }

  std::unique_ptr<Buffer> make_mailbox(std::int64_t bytes) override {
    return std::make_unique<Mailbox>(*context_, bytes);
  }

  std::unique_ptr<Image> make_image(int width, int height) override {
    return std::make_unique<OpenClImage>(*context_, width, height);
  }

  CompiledKernel compile(const KernelSource& source) override { return Program::compile(*context_, source); }

  std::unique_ptr<Kernel> restore(const KernelSource& source, std::string_view binary) override {
    return Program::restore(*context_, source, binary);
  }

  std::unique_ptr<Recording> record(std::span<const Command> commands, RecordingKind kind) override {
    return make_recording(context_, commands, kind == RecordingKind::Timed);
  }

 private:
  std::shared_ptr<Context> context_;
};

}  // namespace
}  // namespace opencl

std::vector<Adapter> find_opencl_adapters(const std::function<void()>& before_pocl) {
  std::vector<Adapter> adapters;
  for (const opencl::PhysicalDevice& device : opencl::find_physical_devices(before_pocl)) {
    adapters.push_back({device.name, device.kind, device.capabilities, [device](const DebugSettings& debug) {
                          return std::make_unique<opencl::OpenClDriver>(device, debug);
                        }});
  }
  return adapters;
}

}  // namespace recurra::gpu
