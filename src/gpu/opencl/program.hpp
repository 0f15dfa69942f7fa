#pragma once

#include <memory>
#include <string_view>

#include "gpu/opencl/context.hpp"

namespace recurra::gpu::opencl {

class Program final : public Kernel {
 public:
  static CompiledKernel compile(const Context& context, const KernelSource& source);
  static std::unique_ptr<Kernel> restore(const Context& context, const KernelSource& source, std::string_view binary);

  /// Builds `program`, which holds the source's text or binary.
  Program(const Context& context, const KernelSource& source, Owned<cl_program> program);

  /// Each dispatch has a kernel object of its own, so that its arguments are set only once.
  Owned<cl_kernel> create_kernel() const;

 private:
  std::string binary() const;

  Owned<cl_program> program_;
};

}  // namespace recurra::gpu::opencl
