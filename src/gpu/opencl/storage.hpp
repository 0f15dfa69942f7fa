#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "gpu/opencl/context.hpp"

namespace recurra::gpu::opencl {

/// Memory that kernels bind.
class DeviceBuffer : public Buffer {
 public:
  DeviceBuffer(const Context& context, std::int64_t bytes);

  std::int64_t bytes() const override { return bytes_; }
  std::byte* host() override { return nullptr; }
  cl_mem handle() const { return memory_.get(); }

 private:
  std::int64_t bytes_;
  Owned<cl_mem> memory_;
};

/// Page-locked host memory: a buffer that stays mapped. Commands may use its address, but never its handle.
class PinnedBuffer final : public Buffer {
 public:
  PinnedBuffer(std::shared_ptr<Context> context, std::int64_t bytes);
  PinnedBuffer(const PinnedBuffer&) = delete;
  PinnedBuffer& operator=(const PinnedBuffer&) = delete;
  ~PinnedBuffer() override;

  std::int64_t bytes() const override { return bytes_; }
  std::byte* host() override;

 private:
  std::shared_ptr<Context> context_;
  std::int64_t bytes_;
  Owned<cl_mem> memory_;
  std::byte* host_ = nullptr;
};

/// OpenCL 1.2 lets no kernel use mapped memory, so the host has a copy. A submission sends that copy if the host has
/// changed it, which is rare, and reads the buffer back after its last command.
/// But for host(), the methods need Context::submitting.
class Mailbox final : public DeviceBuffer {
 public:
  Mailbox(const Context& context, std::int64_t bytes);

  std::byte* host() override { return host_copy_.data(); }

  /// Returns a ticket for receive().
  std::uint64_t send_changes(cl_command_queue queue);
  /// Takes what was read back, unless a later submission's has come already.
  void receive(std::uint64_t ticket, const std::byte* contents);

 private:
  std::vector<std::byte> host_copy_;
  std::vector<std::byte> device_copy_;  ///< As last sent or received.
  std::uint64_t last_ticket_ = 0;
  std::uint64_t received_ticket_ = 0;
};

/// Fails for pinned memory.
cl_mem handle_of(const BufferRange& range);

class OpenClImage final : public Image {
 public:
  OpenClImage(const Context& context, int width, int height);

  cl_mem handle() const { return memory_.get(); }

 private:
  Owned<cl_mem> memory_;
};

}  // namespace recurra::gpu::opencl
