#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "gpu/codegen/bindings.hpp"

namespace recurra::gpu {

struct Signature {
  std::span<const Binding> bindings;
  std::span<const SharedArray> shared;
  bool has_halves = false;
  std::size_t argument_count = 0;
};

/// Declares a kernel's bindings and shared arrays, and defines KERNEL, CONTEXT and PASS, as KernelSource lays down.
std::string declare(const Signature& signature, Language language);

}  // namespace recurra::gpu
