#include "gpu/opencl/steps.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include "gpu/opencl/program.hpp"
#include "gpu/opencl/storage.hpp"
#include "graph/text.hpp"

namespace recurra::gpu::opencl {
namespace {

struct BoundKernel {
  Owned<cl_kernel> kernel;
  Owned<cl_mem> arguments;
};

BoundKernel bind(const Context& context, const Program& program, const Dispatch& dispatch) {
  std::vector<std::uint32_t> words = dispatch.arguments;
  const std::size_t bytes = padded_size(static_cast<std::int64_t>(words.size() * sizeof(words[0])));
  words.resize(bytes / sizeof(words[0]));
  BoundKernel bound{program.create_kernel(), create("allocate arguments", cl().clCreateBuffer, context.handle.get(),
                                                    CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes, words.data())};
  cl_uint position = 0;
  const auto append = [&]<class Parameter>(Parameter value) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is passed by its own size.
    const cl_int status = cl().clSetKernelArg(bound.kernel.get(), position++, sizeof(Parameter), &value);
    if (status != CL_SUCCESS) fail_with(status, text("set parameter {} of the kernel {}", position - 1, program.name));
  };
  for (const auto& binding : dispatch.bindings) {
    if (const auto* range = std::get_if<BufferRange>(&binding)) {
      append(handle_of(*range));
      append(static_cast<cl_ulong>(range->offset));
    } else {
      append(static_cast<const OpenClImage*>(std::get<Image*>(binding))->handle());
    }
  }
  append(bound.arguments.get());
  std::array<std::uint32_t, kFirstArgumentWords> first_words = {};
  std::copy_n(words.begin(), std::min(words.size(), first_words.size()), first_words.begin());
  append(first_words);
  return bound;
}

Step dispatch_step(const Context& context, const Dispatch& dispatch) {
  const auto* program = static_cast<const Program*>(dispatch.pipeline);
  const auto bound = std::make_shared<const BoundKernel>(bind(context, *program, dispatch));
  const std::array<std::size_t, 3> group = {static_cast<std::size_t>(program->threads), 1, 1};
  const std::array<std::size_t, 3> grid = {group[0] * dispatch.groups[0], dispatch.groups[1], dispatch.groups[2]};
  return [=](cl_command_queue queue, cl_event* event) {
    const cl_int status = cl().clEnqueueNDRangeKernel(queue, bound->kernel.get(), 3, nullptr, grid.data(), group.data(),
                                                      0, nullptr, event);
    if (status != CL_SUCCESS) fail_with(status, text("launch the kernel {}", program->name));
  };
}

/// Null for device memory.
std::byte* pinned_address(const BufferRange& range) {
  auto* pinned = dynamic_cast<PinnedBuffer*>(range.buffer);
  return pinned != nullptr ? pinned->host() + range.offset : nullptr;
}

Step copy_step(const CopyBytes& copy) {
  const std::size_t from = copy.source.offset;
  const std::size_t to = copy.destination.offset;
  const std::size_t bytes = copy.source.bytes;
  if (const std::byte* host = pinned_address(copy.source)) {
    return [=, device = handle_of(copy.destination)](cl_command_queue queue, cl_event* event) {
      check(cl().clEnqueueWriteBuffer(queue, device, CL_FALSE, to, bytes, host, 0, nullptr, event), "upload");
    };
  }
  cl_mem source = handle_of(copy.source);
  if (std::byte* host = pinned_address(copy.destination)) {
    return [=](cl_command_queue queue, cl_event* event) {
      check(cl().clEnqueueReadBuffer(queue, source, CL_FALSE, from, bytes, host, 0, nullptr, event), "download");
    };
  }
  return [=, destination = handle_of(copy.destination)](cl_command_queue queue, cl_event* event) {
    check(cl().clEnqueueCopyBuffer(queue, source, destination, from, to, bytes, 0, nullptr, event), "copy");
  };
}

Step fill_step(const FillWords& fill) {
  return [fill, buffer = handle_of(fill.destination)](cl_command_queue queue, cl_event* event) {
    check(cl().clEnqueueFillBuffer(queue, buffer, &fill.word, sizeof(fill.word), fill.destination.offset,
                                   fill.destination.bytes, 0, nullptr, event),
          "fill a buffer");
  };
}

}  // namespace

Step make_step(const Context& context, const Command& command) {
  if (const auto* dispatch = std::get_if<Dispatch>(&command)) return dispatch_step(context, *dispatch);
  if (const auto* copy = std::get_if<CopyBytes>(&command)) return copy_step(*copy);
  return fill_step(std::get<FillWords>(command));
}

}  // namespace recurra::gpu::opencl
