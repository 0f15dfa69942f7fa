#pragma once

#include "import/common/model.hpp"
#include "import/onnx/file/wire.hpp"
#include "import/onnx/program.hpp"

namespace recurra::onnx {

/// Checks a parsed model that has a graph, and gives what tracing needs. Sets the inputs, outputs, operator counts
/// and shifts of `description`.
Program load_program(const recurra_wire_Model* parsed, const ModelBytes& file, Model& description);

}  // namespace recurra::onnx
