#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "gpu/device/driver.hpp"
#include "gpu/device/kernel_library.hpp"

namespace recurra::gpu {

/// A driver with checks of limits, accounts of memory, cached kernels, and sound behaviour after loss, fork and exit.
class ManagedDevice final : public Device, public std::enable_shared_from_this<ManagedDevice> {
 public:
  /// For tests, a positive `lose_after` loses the device as that many submissions have finished.
  ManagedDevice(std::unique_ptr<Driver> driver, Capabilities capabilities, std::int64_t lose_after);

  const Capabilities& capabilities() const override { return capabilities_; }
  std::shared_ptr<Buffer> allocate(std::int64_t bytes, Memory memory) override;
  std::shared_ptr<Buffer> allocate_mailbox(std::int64_t bytes) override;
  std::shared_ptr<Image> allocate_image(int width, int height) override;
  std::vector<std::shared_ptr<const Pipeline>> compile(std::span<const KernelSource> sources) override;
  std::unique_ptr<Recording> record(std::span<const Command> commands, RecordingKind kind) override;

  bool is_lost() const { return is_lost_.load(std::memory_order_relaxed); }

 private:
  class ManagedRecording;
  class Reservation;

  void check_usable() const;
  [[noreturn]] void lose(std::string_view cause);
  template <class Object, class Make>
  std::shared_ptr<Object> allocate_with(std::int64_t bytes, bool on_device, const Make& make);

  Capabilities capabilities_;
  std::unique_ptr<Driver> driver_;
  KernelLibrary kernels_;
  std::atomic<std::int64_t> used_bytes_ = 0;
  std::atomic<std::int64_t> submissions_before_loss_;
  std::atomic<bool> is_lost_ = false;
};

}  // namespace recurra::gpu
