#pragma once

#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/cell.hpp"
#include "graph/expression.hpp"
#include "graph/view.hpp"

// All that a back end has to run. Each comment gives the node's inputs and outputs. Unless it says otherwise, any
// of them may have any strides, except that an output never addresses an element twice. An epilogue is an
// expression over Result and further operands, which come last among the inputs and have the output's shape.
// An empty epilogue stores the result as it is.

namespace recurra {

/// Inputs and outputs all have one shape. Operand k is input k.
struct Map {
  Expression expression;
};

/// Input k goes to output k, of the same shape. The outputs are disjoint, and no input is among them.
/// Concatenation, padding and changes of layout are copies to views.
struct Copy {};

enum class Reduction : std::uint8_t { Sum, Product, Max, Min, ArgMax, ArgMin };

/// Inputs: `operands` of [kept..., reduced...], then the epilogue's. Output: [kept...].
/// Max and Min pass NaN on. ArgMax and ArgMin give the first best row-major position among `reduced`, as I64.
/// Reducing nothing gives the identity.
struct Reduce {
  Reduction reduction = Reduction::Sum;
  int reduced_rank = 1;
  int operands = 1;
  Expression prologue;  ///< What is reduced, over the first inputs. Never empty.
  Expression epilogue;
};

/// Inputs: a [batch..., rows..., depth...], b [batch..., depth..., columns...], then the epilogue's.
/// Output: [batch..., rows..., columns...]. The product is F32. Any of the four ranks may be zero.
/// A convolution is this product over a view of overlapping windows. Weights are usually b.
struct MatMul {
  int batch_rank = 0;
  int row_rank = 1;
  int depth_rank = 1;
  int column_rank = 1;
  Expression epilogue;
};

/// Inputs: data [shape..., indexed...], then an integer tensor [shape...] for each indexed axis. Output: [shape...].
/// A negative index counts from the end. One out of range is an error, and touches no memory.
struct Gather {};

enum class Combine : std::uint8_t { Replace, Add, Mul, Max, Min };

/// Inputs: data, updates [shape...], then an integer tensor [shape...] for each indexed axis.
/// Output: a whole dense tensor, which is data with the updates applied. Without data, the output is a persistent
/// tensor that is updated in place. Indices are checked as Gather's.
struct Scatter {
  View target;  ///< [shape..., indexed...], in the output's tensor.
  Combine combine = Combine::Replace;
};

/// Input: [..., n]. Outputs: the first k values in order [..., k], and their I64 positions. Either may be absent.
/// Equal values keep their order.
struct Sort {
  bool descending = true;
};

/// Input and output: [..., n]. Each element is the Sum or Product of those up to and including it.
struct Accumulate {
  Reduction reduction = Reduction::Sum;
};

/// A stack of layers, each with one or two cells of the same kind and sizes. A layer's input is the outputs of the
/// cells below it, side by side. Cells are numbered through the stack from the first layer.
///
/// Inputs: x [steps, batch, input], I32 lengths [batch], then for each cell h [batch, output] and c [batch, hidden].
/// Outputs: y [steps, batch, cells of the last layer, output], then each cell's final h and c.
/// All but x may be absent: absent state starts at zero, and only an LSTM has c.
///
/// A row runs its first lengths[row] steps, and a reverse cell starts from the last of them. Later steps of y are
/// zero, and so is the final state of a row of length 0, as in ONNX Runtime. A length outside [0, steps] is an error.
struct Recurrence {
  std::vector<std::vector<Cell>> layers;
  /// A row of length 0 passes its initial state on instead: a stream that has no frames keeps its state.
  bool idle_rows_keep_state = false;

  static constexpr int kX = 0;
  static constexpr int kLengths = 1;
  static constexpr int kY = 0;
  static constexpr int initial_h(int cell) { return 2 + 2 * cell; }
  static constexpr int initial_c(int cell) { return 3 + 2 * cell; }
  static constexpr int final_h(int cell) { return 1 + 2 * cell; }
  static constexpr int final_c(int cell) { return 2 + 2 * cell; }
};

using Primitive = std::variant<Map, Copy, Reduce, MatMul, Gather, Scatter, Sort, Accumulate, Recurrence>;

/// "map", "matmul", "recurrence".
std::string_view primitive_name(const Primitive& primitive);

}  // namespace recurra
