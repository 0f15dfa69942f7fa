#pragma once

#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

// OpenCL 1.2's functions, looked up at run time, and the few helpers that its C interface needs.

namespace recurra::gpu::opencl {

/// How many argument words a kernel takes by value too, as its last parameter. dialect/opencl.h says why.
constexpr int kFirstArgumentWords = 64;

#define RECURRA_OPENCL_FUNCTIONS(X) \
  X(clBuildProgram)                 \
  X(clCreateBuffer)                 \
  X(clCreateCommandQueue)           \
  X(clCreateContext)                \
  X(clCreateImage)                  \
  X(clCreateKernel)                 \
  X(clCreateProgramWithBinary)      \
  X(clCreateProgramWithSource)      \
  X(clEnqueueCopyBuffer)            \
  X(clEnqueueFillBuffer)            \
  X(clEnqueueMapBuffer)             \
  X(clEnqueueNDRangeKernel)         \
  X(clEnqueueReadBuffer)            \
  X(clEnqueueUnmapMemObject)        \
  X(clEnqueueWriteBuffer)           \
  X(clFinish)                       \
  X(clFlush)                        \
  X(clGetDeviceIDs)                 \
  X(clGetDeviceInfo)                \
  X(clGetEventProfilingInfo)        \
  X(clGetPlatformIDs)               \
  X(clGetPlatformInfo)              \
  X(clGetProgramBuildInfo)          \
  X(clGetProgramInfo)               \
  X(clReleaseCommandQueue)          \
  X(clReleaseContext)               \
  X(clReleaseEvent)                 \
  X(clReleaseKernel)                \
  X(clReleaseMemObject)             \
  X(clReleaseProgram)               \
  X(clSetKernelArg)                 \
  X(clWaitForEvents)

struct Functions {
#define RECURRA_OPENCL_MEMBER(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  RECURRA_OPENCL_FUNCTIONS(RECURRA_OPENCL_MEMBER)
#undef RECURRA_OPENCL_MEMBER
};

/// Whether there is a loader with all of these functions. cl() is for use after that.
bool load_functions();
const Functions& cl();

/// Turns an error code into an Error. `action` completes "OpenCL could not ...".
[[noreturn]] void fail_with(cl_int status, std::string_view action);
inline void check(cl_int status, std::string_view action) {
  if (status != CL_SUCCESS) fail_with(status, action);
}
/// For calls that wait. A command that fails as it runs leaves the context unusable, so this throws DeviceLost.
void check_finished(cl_int status);

struct Release {
  void operator()(cl_command_queue queue) const { cl().clReleaseCommandQueue(queue); }
  void operator()(cl_context context) const { cl().clReleaseContext(context); }
  void operator()(cl_event event) const { cl().clReleaseEvent(event); }
  void operator()(cl_kernel kernel) const { cl().clReleaseKernel(kernel); }
  void operator()(cl_mem memory) const { cl().clReleaseMemObject(memory); }
  void operator()(cl_program program) const { cl().clReleaseProgram(program); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Calls a function whose last parameter receives the status, and owns what it returns.
template <class Make, class... Arguments>
auto create(std::string_view action, Make make, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  Owned<decltype(make(arguments..., &status))> created(make(arguments..., &status));
  check(status, action);
  return created;
}

/// The text that a clGet...Info function gives. Empty if it refuses.
template <class Query, class... Arguments>
std::string query_text(Query query, Arguments... arguments) {
  std::size_t bytes = 0;
  if (query(arguments..., 0, nullptr, &bytes) != CL_SUCCESS) return {};
  std::string result(bytes, '\0');
  query(arguments..., bytes, result.data(), nullptr);
  return result.substr(0, result.find('\0'));
}

}  // namespace recurra::gpu::opencl
