#include "gpu/opencl/storage.hpp"

#include <utility>

#include "gpu/device/process.hpp"
#include "graph/text.hpp"

namespace recurra::gpu::opencl {
namespace {

Owned<cl_mem> create_buffer(const Context& context, cl_mem_flags flags, std::int64_t bytes) {
  return create(text("allocate {} bytes", bytes), cl().clCreateBuffer, context.handle.get(), flags, padded_size(bytes),
                nullptr);
}

}  // namespace

DeviceBuffer::DeviceBuffer(const Context& context, std::int64_t bytes)
    : bytes_(bytes), memory_(create_buffer(context, CL_MEM_READ_WRITE, bytes)) {}

PinnedBuffer::PinnedBuffer(std::shared_ptr<Context> context, std::int64_t bytes)
    : context_(std::move(context)),
      bytes_(bytes),
      memory_(create_buffer(*context_, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes)) {
  cl_int status = CL_SUCCESS;
  // An invalidating map spares the driver a copy of contents that do not exist yet.
  host_ = static_cast<std::byte*>(cl().clEnqueueMapBuffer(context_->queue.get(), memory_.get(), CL_TRUE,
                                                          CL_MAP_WRITE_INVALIDATE_REGION, 0, padded_size(bytes), 0,
                                                          nullptr, nullptr, &status));
  check(status, text("map {} bytes", bytes));
}

PinnedBuffer::~PinnedBuffer() {
  cl().clEnqueueUnmapMemObject(context_->queue.get(), memory_.get(), host_, 0, nullptr, nullptr);
  cl().clFinish(context_->queue.get());  // Or the memory would be held until the next submission.
}

std::byte* PinnedBuffer::host() {
  fail_if_forked();  // A child may have no such mapping.
  return host_;
}

Mailbox::Mailbox(const Context& context, std::int64_t bytes)
    : DeviceBuffer(context, bytes), host_copy_(padded_size(bytes)) {}

std::uint64_t Mailbox::send_changes(cl_command_queue queue) {
  if (host_copy_ != device_copy_) {
    check(cl().clEnqueueWriteBuffer(queue, handle(), CL_TRUE, 0, host_copy_.size(), host_copy_.data(), 0, nullptr,
                                    nullptr),
          "write a mailbox");
    device_copy_ = host_copy_;
    received_ticket_ = last_ticket_;
  }
  return ++last_ticket_;
}

void Mailbox::receive(std::uint64_t ticket, const std::byte* contents) {
  if (ticket <= received_ticket_) return;
  received_ticket_ = ticket;
  // Bytes that the device left alone keep whatever the host has written since.
  for (std::size_t i = 0; i < device_copy_.size(); ++i) {
    if (contents[i] != device_copy_[i]) host_copy_[i] = device_copy_[i] = contents[i];
  }
}

cl_mem handle_of(const BufferRange& range) {
  const auto* buffer = dynamic_cast<const DeviceBuffer*>(range.buffer);
  if (buffer == nullptr) fail("OpenCL uses host memory only as one end of a copy to or from device memory");
  return buffer->handle();
}

OpenClImage::OpenClImage(const Context& context, int width, int height) {
  const cl_image_format format{CL_RGBA, CL_FLOAT};
  cl_image_desc shape{};
  shape.image_type = CL_MEM_OBJECT_IMAGE2D;
  shape.image_width = width;
  shape.image_height = height;
  memory_ = create(text("allocate an image of {}x{} texels", width, height), cl().clCreateImage, context.handle.get(),
                   CL_MEM_READ_WRITE, &format, &shape, nullptr);
}

}  // namespace recurra::gpu::opencl
