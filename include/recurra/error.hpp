#pragma once

#include <stdexcept>

#include "recurra/export.h"

namespace recurra {

/// Base of every error that Recurra raises. The message names the node, tensor and values concerned.
class RECURRA_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace recurra
