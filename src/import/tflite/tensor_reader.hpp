#pragma once

#include "import/common/refusals.hpp"
#include "import/tflite/program.hpp"

namespace recurra::tflite {

/// Checks a tensor and decodes its data, to floats if it is quantised. What is not supported goes to `refusals`.
Tensor read_tensor(const file::Tensor& source, const Program& program, LoadBudget& budget, Refusals& refusals);

/// "STRING".
std::string type_label(file::TensorType type);

}  // namespace recurra::tflite
