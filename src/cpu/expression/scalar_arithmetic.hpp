#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "graph/expression.hpp"

namespace recurra::cpu {

template <class T>
T integer_power(T base, T exponent) {
  using Bits = std::make_unsigned_t<T>;
  if (exponent < 0 && base != 1 && base != -1) return 0;
  Bits result = 1;
  Bits factor = base;
  for (Bits rest = exponent; rest != 0; rest >>= 1, factor *= factor) result *= (rest & 1) != 0 ? factor : 1;
  return static_cast<T>(result);
}

/// A ScalarOp of two arguments and a result of one type.
template <ScalarOp kOp, class T>
T combine(T a, T b) {
  using enum ScalarOp;
  if constexpr (std::is_floating_point_v<T>) {
    if constexpr (kOp == Add) return a + b;
    if constexpr (kOp == Mul) return a * b;
    if constexpr (kOp == Remainder) return std::fmod(a, b);
    if constexpr (kOp == Pow) return std::pow(a, b);
    if constexpr (kOp == Min) return a < b || std::isnan(a) ? a : b;
    if constexpr (kOp == Max) return a > b || std::isnan(a) ? a : b;
  } else {
    // Unsigned arithmetic wraps where signed arithmetic is undefined.
    using Bits = std::make_unsigned_t<T>;
    constexpr Bits kWidth = std::numeric_limits<Bits>::digits;
    if constexpr (kOp == Add) return static_cast<T>(Bits(a) + Bits(b));
    if constexpr (kOp == Sub) return static_cast<T>(Bits(a) - Bits(b));
    if constexpr (kOp == Mul) return static_cast<T>(Bits(a) * Bits(b));
    if constexpr (kOp == Div) return b == 0 || b == -1 ? combine<Mul>(a, b) : a / b;
    if constexpr (kOp == Remainder) return b == 0 || b == -1 ? 0 : a % b;
    if constexpr (kOp == Pow) return integer_power(a, b);
    if constexpr (kOp == Min) return a < b ? a : b;
    if constexpr (kOp == Max) return a > b ? a : b;
    if constexpr (kOp == BitAnd) return a & b;
    if constexpr (kOp == BitOr) return a | b;
    if constexpr (kOp == BitXor) return a ^ b;
    if constexpr (kOp == ShiftLeft) return Bits(b) < kWidth ? static_cast<T>(Bits(a) << b) : 0;
    if constexpr (kOp == ShiftRight) return Bits(b) < kWidth ? static_cast<T>(Bits(a) >> b) : 0;
  }
}

/// The order of Sort and ArgMax, in which NaN is the largest value.
template <class T>
bool is_larger(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(a)) return !std::isnan(b);
  }
  return a > b;
}

}  // namespace recurra::cpu
