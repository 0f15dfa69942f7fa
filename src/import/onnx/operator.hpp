#pragma once

#include <limits>
#include <span>
#include <string_view>
#include <variant>

#include "import/onnx/call.hpp"

namespace recurra {
class Refusals;
}

namespace recurra::onnx {

using SingleLowering = Value (*)(Call&);
using GeneralLowering = Items (*)(Call&);

constexpr int kAny = std::numeric_limits<int>::max();

struct Arity {
  int least_inputs = 1;
  int most_inputs = least_inputs;
  int most_outputs = 1;
};

/// All that the importer knows of an operator, in every opset.
struct Operator {
  std::string_view name;  ///< With its domain in front, unless that is the standard one.
  Arity arity;
  /// The attributes that it implements, with spaces between. Any other is refused at load.
  /// `mode=edge|wrap` lists the values that are implemented, `to=type` takes a tensor type that the engine has,
  /// and `seed=unused` has no bearing on the result.
  std::string_view attributes;
  std::variant<SingleLowering, GeneralLowering> lowering;
};

using Operators = std::span<const Operator>;

/// One table for each file under operators/.
Operators activation_operators();
Operators arithmetic_operators();
Operators attention_operators();
Operators control_operators();
Operators convolution_operators();
Operators creation_operators();
Operators data_dependent_operators();
Operators indexing_operators();
Operators linear_attention_operators();
Operators loss_operators();
Operators normalization_operators();
Operators packing_operators();
Operators pooling_operators();
Operators product_operators();
Operators quantization_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators resize_operators();
Operators sampling_operators();
Operators sequence_operators();
Operators shape_operators();
Operators signal_operators();
Operators transcendental_operators();

/// Recurrent activations are named in any case, as in ONNX Runtime.
std::string lower_case(std::string word);

/// Null for an operator that is not implemented.
const Operator* find_operator(std::string_view name);
bool ignores_attribute(const Operator& op, std::string_view name);
/// Fails on too few inputs. Inputs, outputs and attributes that are not implemented go to `refusals`.
void check_step(const Step& step, Refusals& refusals);

}  // namespace recurra::onnx
