#include "gpu/device/managed_device.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "gpu/device/commands.hpp"
#include "gpu/device/counters.hpp"
#include "gpu/device/process.hpp"
#include "graph/text.hpp"

namespace recurra::gpu {
namespace {

[[noreturn]] void fail_as_lost(std::string_view cause) {
  throw DeviceLost(text("the GPU was lost ({}). Its sessions cannot go on; a new session opens it afresh", cause));
}

}  // namespace

/// Drivers that commit memory on first use would accept far more than there is, and fail in the middle of a run.
class ManagedDevice::Reservation {
 public:
  Reservation(std::shared_ptr<ManagedDevice> device, std::int64_t bytes, bool on_device)
      : device_(std::move(device)), bytes_(bytes), device_bytes_(on_device ? bytes : 0) {
    const std::int64_t used = device_->used_bytes_.fetch_add(device_bytes_);
    const std::int64_t total = device_->capabilities_.memory_bytes;
    if (on_device && used + bytes > total) {
      device_->used_bytes_ -= device_bytes_;
      fail("out of memory on the GPU: {} more bytes were needed, with {} of {} in use", bytes, used, total);
    }
    add_to_counter(Counter::DeviceBytes, bytes_);
  }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() {
    device_->used_bytes_ -= device_bytes_;
    add_to_counter(Counter::DeviceBytes, -bytes_);
  }

 private:
  std::shared_ptr<ManagedDevice> device_;
  std::int64_t bytes_;
  std::int64_t device_bytes_;
};

class ManagedDevice::ManagedRecording final : public Recording {
 public:
  ManagedRecording(std::shared_ptr<ManagedDevice> device, std::unique_ptr<Recording> recording)
      : device_(std::move(device)), recording_(recording.release()) {}

  ~ManagedRecording() override {
    if (!is_pending_ || !may_release_driver_objects()) return;
    try {
      wait();
    } catch (const std::exception&) {
      return;  // The work is over either way, and a loss is remembered.
    }
  }

  void submit() override {
    if (is_pending_) wait();
    device_->check_usable();
    watch_for_loss([this] { recording_->submit(); });
    is_pending_ = true;
    add_to_counter(Counter::Submissions);
  }

  void wait() override {
    fail_if_forked();
    if (std::exchange(is_pending_, false)) {
      watch_for_loss([this] { recording_->wait(); });
      if (--device_->submissions_before_loss_ == 0) device_->lose("as RECURRA_DEBUG asked");
    }
    device_->check_usable();
  }

  std::vector<std::array<double, 2>> times() override {
    wait();
    return recording_->times();
  }

 private:
  template <class Call>
  void watch_for_loss(const Call& call) {
    try {
      call();
    } catch (const DeviceLost& lost) {
      device_->lose(lost.what());
    }
  }

  std::shared_ptr<ManagedDevice> device_;
  std::unique_ptr<Recording, ReleaseIfAllowed> recording_;
  bool is_pending_ = false;
};

ManagedDevice::ManagedDevice(std::unique_ptr<Driver> driver, Capabilities capabilities, std::int64_t lose_after)
    : capabilities_(std::move(capabilities)),
      driver_(std::move(driver)),
      kernels_(*driver_, capabilities_.identity),
      submissions_before_loss_(lose_after) {}

template <class Object, class Make>
std::shared_ptr<Object> ManagedDevice::allocate_with(std::int64_t bytes, bool on_device, const Make& make) {
  check_usable();
  if (bytes < 0 || bytes > capabilities_.max_allocation_bytes) {
    fail("out of memory on the GPU: it allocates at most {} bytes at once, and {} were needed",
         capabilities_.max_allocation_bytes, bytes);
  }
  auto reservation = std::make_shared<Reservation>(shared_from_this(), bytes, on_device);
  return {make().release(), [reservation](Object* object) mutable {
            ReleaseIfAllowed()(object);
            reservation.reset();  // The deleter itself lives as long as any weak pointer.
          }};
}

std::shared_ptr<Buffer> ManagedDevice::allocate(std::int64_t bytes, Memory memory) {
  const bool on_device = memory == Memory::Device || capabilities_.shares_host_memory;
  return allocate_with<Buffer>(bytes, on_device, [&] { return driver_->make_buffer(bytes, memory); });
}

std::shared_ptr<Buffer> ManagedDevice::allocate_mailbox(std::int64_t bytes) {
  return allocate_with<Buffer>(bytes, false, [&] { return driver_->make_mailbox(bytes); });
}

std::shared_ptr<Image> ManagedDevice::allocate_image(int width, int height) {
  const auto [max_width, max_height] = capabilities_.max_image_size;
  if (width < 1 || height < 1 || width > max_width || height > max_height) {
    fail("expected an image of 1x1 to {}x{} texels on this device, got {}x{}", max_width, max_height, width, height);
  }
  return allocate_with<Image>(kVectorBytes * width * height, true, [&] { return driver_->make_image(width, height); });
}

std::vector<std::shared_ptr<const Pipeline>> ManagedDevice::compile(std::span<const KernelSource> sources) {
  check_usable();
  for (const KernelSource& source : sources) check_within_limits(source, capabilities_);
  return kernels_.get(sources);
}

std::unique_ptr<Recording> ManagedDevice::record(std::span<const Command> commands, RecordingKind kind) {
  check_usable();
  for (const Command& command : commands) check_within_limits(command, capabilities_);
  return std::make_unique<ManagedRecording>(shared_from_this(), driver_->record(commands, kind));
}

void ManagedDevice::check_usable() const {
  fail_if_forked();
  if (is_lost()) fail_as_lost("in an earlier call");
}

void ManagedDevice::lose(std::string_view cause) {
  is_lost_ = true;
  fail_as_lost(cause);
}

}  // namespace recurra::gpu
