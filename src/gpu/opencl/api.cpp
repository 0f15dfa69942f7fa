#include "gpu/opencl/api.hpp"

#include "gpu/device/driver.hpp"
#include "gpu/device/process.hpp"
#include "graph/text.hpp"

namespace recurra::gpu::opencl {
namespace {

Functions functions;

}  // namespace

bool load_functions() {
  // Android has no standard loader: each vendor ships the interface under its own name.
  void* library = load_driver_library(
      {"libOpenCL.so.1", "libOpenCL.so", "libGLES_mali.so", "libmali.so", "libPVROCL.so", "/vendor/lib64/libOpenCL.so",
       "/system/vendor/lib64/libOpenCL.so", "/vendor/lib64/egl/libGLES_mali.so", "/vendor/lib64/libPVROCL.so",
       "/System/Library/Frameworks/OpenCL.framework/OpenCL"});
  if (library == nullptr) return false;
  bool is_complete = true;
  const auto load = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(find_symbol(library, name));
    is_complete = is_complete && function != nullptr;
  };
#define RECURRA_OPENCL_LOAD(name) load(functions.name, #name);
  RECURRA_OPENCL_FUNCTIONS(RECURRA_OPENCL_LOAD)
#undef RECURRA_OPENCL_LOAD
  return is_complete;
}

const Functions& cl() { return functions; }

void fail_with(cl_int status, std::string_view action) {
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE) fail("out of memory on the GPU: OpenCL could not {}", action);
  if (status == CL_OUT_OF_HOST_MEMORY) fail("out of memory on the host: OpenCL could not {}", action);
  if (status == CL_OUT_OF_RESOURCES) fail("out of memory or registers on the GPU: OpenCL could not {}", action);
  fail("OpenCL could not {}: error {}", action, status);
}

void check_finished(cl_int status) {
  if (status == CL_SUCCESS) return;
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY)
    fail_with(status, "finish its work");
  throw DeviceLost(text("OpenCL could not finish its work: error {}", status));
}

}  // namespace recurra::gpu::opencl
