#pragma once

#include "import/common/refusals.hpp"
#include "import/tflite/program.hpp"

namespace recurra::tflite {

/// Checks a tensor and decodes its data. Quantised data reads as floats, though INT8 with zero points of 0 stays stored
/// as it is. What is not supported goes to `refusals`.
Tensor read_tensor(const file::Tensor& source, const Program& program, LoadBudget& budget, Refusals& refusals);

/// Decodes a quantised UINT8 constant again, as the signed bytes that early converters stored under that type.
void reread_as_signed(Tensor& tensor, const Program& program, LoadBudget& budget);

/// "STRING".
std::string type_label(file::TensorType type);

}  // namespace recurra::tflite
