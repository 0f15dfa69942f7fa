#pragma once

#include "cpu/kernels/elementwise.hpp"

namespace recurra::cpu {

/// For the operations that have no vector routine. These take any strides. `argument` is the last argument's type.
Routine find_scalar_routine(ScalarOp op, Element result, Element argument);

}  // namespace recurra::cpu
