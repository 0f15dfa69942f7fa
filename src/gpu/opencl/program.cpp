#include "gpu/opencl/program.hpp"

#include <utility>

#include "graph/text.hpp"

namespace recurra::gpu::opencl {

CompiledKernel Program::compile(const Context& context, const KernelSource& source) {
  const char* characters = source.text.c_str();
  auto program = std::make_unique<Program>(
      context, source,
      create("create a program", cl().clCreateProgramWithSource, context.handle.get(), 1, &characters, nullptr));
  std::string binary = program->binary();
  return {std::move(program), std::move(binary)};
}

std::unique_ptr<Kernel> Program::restore(const Context& context, const KernelSource& source, std::string_view binary) {
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  return std::make_unique<Program>(context, source,
                                   create("load a program", cl().clCreateProgramWithBinary, context.handle.get(), 1,
                                          &context.device.handle, &size, &bytes, nullptr));
}

Program::Program(const Context& context, const KernelSource& source, Owned<cl_program> program)
    : Kernel(source), program_(std::move(program)) {
  const PhysicalDevice& device = context.device;
  // Some drivers print warnings on the application's standard error.
  const std::string options = text("-w {}", source.uses_subgroups ? device.subgroup_language : "");
  const cl_int status = cl().clBuildProgram(program_.get(), 1, &device.handle, options.c_str(), nullptr, nullptr);
  if (status == CL_SUCCESS) return;
  fail("the kernel {} did not compile as OpenCL C (error {}):\n{}", name, status,
       query_text(cl().clGetProgramBuildInfo, program_.get(), device.handle, CL_PROGRAM_BUILD_LOG));
}

Owned<cl_kernel> Program::create_kernel() const {
  return create(text("create the kernel {}", name), cl().clCreateKernel, program_.get(), "run");
}

std::string Program::binary() const {
  std::size_t size = 0;
  if (cl().clGetProgramInfo(program_.get(), CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, nullptr) != CL_SUCCESS) {
    return {};
  }
  std::string bytes(size, '\0');
  char* target = bytes.data();
  if (cl().clGetProgramInfo(program_.get(), CL_PROGRAM_BINARIES, sizeof(target), &target, nullptr) != CL_SUCCESS) {
    return {};
  }
  return bytes;
}

}  // namespace recurra::gpu::opencl
