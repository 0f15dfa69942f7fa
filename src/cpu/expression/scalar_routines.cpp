#include "cpu/expression/scalar_routines.hpp"

#include <utility>

#include "cpu/expression/scalar_arithmetic.hpp"
#include "cpu/step.hpp"
#include "graph/text.hpp"

namespace recurra::cpu {
namespace {

template <class Result, class... Arguments, std::size_t... kIndex>
[[gnu::always_inline]] inline void apply(Result (*function)(Arguments...), const Places places,
                                         std::byte* const* pointers, std::int64_t rows, std::int64_t columns,
                                         std::index_sequence<kIndex...> /*arguments*/) {
  for (std::int64_t row = 0; row < rows; ++row) {
    std::byte* to = places[0].start(pointers) + row * places[0].row_stride;
    const std::byte* from[] = {places[kIndex + 1].start(pointers) + row * places[kIndex + 1].row_stride...};
    for (std::int64_t column = 0; column < columns; ++column) {
      *reinterpret_cast<Result*>(to + column * places[0].column_stride) =
          function(*reinterpret_cast<const Arguments*>(from[kIndex] + column * places[kIndex + 1].column_stride)...);
    }
  }
}

template <auto kFunction, std::size_t kArguments>
void routine(const Places& places, std::byte* const* pointers, std::int64_t rows, std::int64_t columns) {
  apply(kFunction, places, pointers, rows, columns, std::make_index_sequence<kArguments>());
}

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    constexpr From kLimit = -static_cast<From>(std::numeric_limits<To>::min());
    if (std::isnan(value)) return 0;
    if (value >= kLimit) return std::numeric_limits<To>::max();
    if (value <= -kLimit) return std::numeric_limits<To>::min();
  }
  return static_cast<To>(value);
}

float round_to_half(float value) {
  constexpr float kOverflow = 65520;
  if (!(std::abs(value) < kOverflow)) return value * std::numeric_limits<float>::infinity();
  // A half has 11 significant bits, and none below 2^-24.
  const float unit = std::ldexp(1.0F, std::max(std::ilogb(value), -14) - 10);
  return std::nearbyint(value / unit) * unit;
}

template <ScalarOp kOp, class T>
T unary(T x) {
  using enum ScalarOp;
  if constexpr (kOp == Sign) return x > 0 ? 1 : x < 0 ? -1 : x;
  if constexpr (kOp == Neg) return combine<Sub, T>(0, x);
  if constexpr (kOp == Abs) return x < 0 ? combine<Sub, T>(0, x) : x;
  if constexpr (kOp == RoundToHalf) return round_to_half(x);
  if constexpr (kOp == Tan) return std::tan(x);
  if constexpr (kOp == Asin) return std::asin(x);
  if constexpr (kOp == Acos) return std::acos(x);
  if constexpr (kOp == Atan) return std::atan(x);
}

template <ScalarOp kOp, class T>
std::int32_t compare(T a, T b) {
  return kOp == ScalarOp::Equal ? a == b : kOp == ScalarOp::Less ? a < b : a <= b;
}

std::int64_t select(std::int32_t condition, std::int64_t a, std::int64_t b) { return condition != 0 ? a : b; }

template <class T, ScalarOp kOp>
constexpr Routine routine_of() {
  if constexpr (kOp < ScalarOp::Add) {
    return routine<unary<kOp, T>, 1>;
  } else if constexpr (kOp < ScalarOp::Equal) {
    return routine<combine<kOp, T>, 2>;
  } else {
    return routine<compare<kOp, T>, 2>;
  }
}

template <class T, ScalarOp... kOps>
Routine find_among(ScalarOp op) {
  Routine found = nullptr;
  ((found = op == kOps ? routine_of<T, kOps>() : found), ...);
  return found;
}

template <class T>
Routine find_for(ScalarOp op, Element result) {
  using enum ScalarOp;
  if (op == Convert) return with_type(result, []<class To>(To) -> Routine { return routine<convert<To, T>, 1>; });
  if (op == Select) return routine<select, 3>;
  if constexpr (std::is_floating_point_v<T>) {
    return find_among<T, Sign, RoundToHalf, Tan, Asin, Acos, Atan, Remainder, Pow>(op);
  } else {
    return find_among<T, Neg, Abs, Sign, Add, Sub, Mul, Div, Remainder, Pow, Min, Max, BitAnd, BitOr, BitXor, ShiftLeft,
                      ShiftRight, Equal, Less, LessEqual>(op);
  }
}

}  // namespace

Routine find_scalar_routine(ScalarOp op, Element result, Element argument) {
  const Routine found = with_type(argument, [&]<class T>(T) { return find_for<T>(op, result); });
  if (found == nullptr) fail("{} is not defined on {}", op_name(op), argument == Element::F32 ? "floats" : "integers");
  return found;
}

}  // namespace recurra::cpu
