#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "graph/element.hpp"

namespace recurra {

/// Arithmetic on one element. Arguments have the term's own element type unless a comment says otherwise.
/// Floats follow IEEE 754, integers wrap, and no value traps.
enum class ScalarOp : std::uint8_t {
  // No arguments.
  Operand,  // The element of the expression's operand number `immediate`.
  Literal,  // `immediate`: the integer itself, or a float's 32 bits.
  Result,   // In an epilogue, what the primitive computed.

  // One argument.
  Convert,  // From the argument's element type. Floats truncate and saturate; NaN gives 0. I64 to I32 wraps.
  Neg,
  Abs,
  Sign,
  // One float argument.
  Floor,
  Ceil,
  RoundEven,
  RoundToHalf,  // To the nearest fp16 value, kept as F32.
  Sqrt,
  Exp,
  Log,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Tanh,
  Sigmoid,
  Softplus,
  Erf,

  // Two arguments.
  Add,
  Sub,
  Mul,
  Div,        // Integers truncate. An integer divided by zero gives 0.
  Remainder,  // Has the dividend's sign, as C's fmod and %. An integer's remainder by zero is 0.
  Pow,        // Floats as C's pow. Integers exactly; a negative exponent truncates the true result.
  Min,        // NaN in either argument gives NaN.
  Max,
  // Two integer arguments. A shift count outside [0, bits) gives 0.
  BitAnd,
  BitOr,
  BitXor,
  ShiftLeft,
  ShiftRight,  // Logical: zeros come in.
  // Two arguments of one type; the term is I32, 0 or 1.
  Equal,
  Less,
  LessEqual,

  // Three arguments.
  Select,  // An I32 condition, then the values for non-zero and for zero.
};

int argument_count(ScalarOp op);
/// Lower case with underscores: "round_even".
std::string_view op_name(ScalarOp op);

struct Term {
  ScalarOp op = ScalarOp::Literal;
  Element element = Element::F32;
  std::array<std::int32_t, 3> arguments = {};  ///< Earlier terms.
  std::int64_t immediate = 0;

  bool operator==(const Term&) const = default;
};

/// Straight-line code, evaluated once for each element.
struct Expression {
  std::vector<Term> terms;
  std::vector<std::int32_t> results;  ///< The term that each output takes. Only a Map has more than one.

  bool empty() const { return terms.empty(); }
  bool operator==(const Expression&) const = default;
};

}  // namespace recurra
