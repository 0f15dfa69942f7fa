#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace recurra::tflite {

class Operation;

/// How an operator takes complex tensors.
enum class Complex : std::uint8_t {
  Refused,
  EachPart,  // It only moves elements, so it is lowered for the real parts and again for the imaginary ones.
  Whole,
};

struct Lowering {
  std::string_view kind;
  void (*lower)(Operation&);
  Complex complex = Complex::Refused;
};

using Lowerings = std::vector<Lowering>;

/// Null for an operator that is not supported.
const Lowering* find_lowering(std::string_view kind);

Lowerings arrangement_lowerings();
Lowerings control_lowerings();
Lowerings elementwise_lowerings();
Lowerings indexing_lowerings();
Lowerings layer_lowerings();
Lowerings list_lowerings();
Lowerings recurrent_lowerings();
Lowerings reduction_lowerings();

}  // namespace recurra::tflite
