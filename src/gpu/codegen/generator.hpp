#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/codegen/header_writer.hpp"

namespace recurra::gpu {

/// All that is particular to one launch's kernel. Launches with equal keys share a pipeline.
struct GeneratedKernel {
  Digest key;
  std::vector<Binding> bindings;
  /// The launch's own arguments, then the first group of the dispatch if the grid is split, then the accessors'.
  std::vector<std::uint32_t> arguments;
  std::vector<Origin> origins;

  std::string macros;
  std::vector<std::string_view> preludes;
  std::string declarations;
  std::vector<std::string_view> files;
  int threads = 0;
  bool uses_subgroups = false;

  /// The parts above, joined for the compiler.
  KernelSource source() const;
};

/// Changes copies of a kernel's bindings and arguments to serve operands that start at `offsets`.
void move_operands(const GeneratedKernel& kernel, const Dims& offsets, const Capabilities& device,
                   std::vector<Binding>& bindings, std::vector<std::uint32_t>& arguments);

/// Whether a grid takes several dispatches.
bool splits_grid(const std::array<std::int64_t, 3>& groups, const Capabilities& device);

GeneratedKernel generate(const Launch& launch, const std::vector<Tensor>& tensors, const ImageFlags& images,
                         const Capabilities& device);

}  // namespace recurra::gpu
