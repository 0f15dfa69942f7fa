#pragma once

#include "import/onnx/program.hpp"

namespace recurra::onnx {

/// ONNX Runtime's quantize_dynamic turns a product into DynamicQuantizeLinear, MatMulInteger or ConvInteger, a Cast,
/// and a Mul by both scales. Where the quantised activations serve nothing else, this leaves them in float with a
/// scale of 1. The product then runs on the float kernels, and only its weights are quantised.
void keep_activations_in_float(Block& block);

}  // namespace recurra::onnx
