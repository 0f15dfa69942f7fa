#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/codegen/header_writer.hpp"

namespace recurra::gpu {

/// Declares `termK` for each term K, as calls to the functions of kernels/math/. `operands` and `result` are code.
void write_terms(HeaderWriter& writer, const Expression& expression, std::span<const std::string> operands,
                 std::string_view result);

/// The files of kernels/math/ that a launch lists or its expressions need, in order.
std::vector<std::string_view> math_files(const Launch& launch);

/// Passes one operand on.
Expression identity_expression(Element element);

}  // namespace recurra::gpu
