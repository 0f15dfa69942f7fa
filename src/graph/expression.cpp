#include "graph/expression.hpp"

#include <iterator>

namespace recurra {

int argument_count(ScalarOp op) {
  if (op < ScalarOp::Convert) return 0;
  if (op < ScalarOp::Add) return 1;
  return op < ScalarOp::Select ? 2 : 3;
}

std::string_view op_name(ScalarOp op) {
  static constexpr std::string_view kNames[] = {
      "operand",     "literal",       "result", "convert",    "neg",      "abs",     "sign",   "floor",   "ceil",
      "round_even",  "round_to_half", "sqrt",   "exp",        "log",      "sin",     "cos",    "tan",     "asin",
      "acos",        "atan",          "tanh",   "sigmoid",    "softplus", "erf",     "add",    "sub",     "mul",
      "div",         "remainder",     "pow",    "min",        "max",      "bit_and", "bit_or", "bit_xor", "shift_left",
      "shift_right", "equal",         "less",   "less_equal", "select"};
  static_assert(std::size(kNames) == static_cast<std::size_t>(ScalarOp::Select) + 1);
  return kNames[static_cast<std::size_t>(op)];
}

}  // namespace recurra
