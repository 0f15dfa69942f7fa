#pragma once

#include <span>
#include <string_view>

#include "graph/builder.hpp"

namespace recurra::onnx {

/// NumPy's einsum, as products of two operands at a time from the left.
Value einsum(Builder& builder, std::string_view equation, std::span<const Value> operands);

}  // namespace recurra::onnx
