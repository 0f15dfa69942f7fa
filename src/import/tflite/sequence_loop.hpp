#pragma once

#include <optional>
#include <vector>

#include "import/tflite/operation.hpp"

namespace recurra::tflite {

/// The outputs of a WHILE that counts through a sequence, steps a recurrent cell on each frame and collects the cell's
/// outputs, as Keras's layers do. Nothing for any other loop, which must be unrolled.
/// The condition has been traced once, so its inputs and output are known to be in order.
std::optional<std::vector<Value>> roll_sequence_loop(Operation& op);

}  // namespace recurra::tflite
