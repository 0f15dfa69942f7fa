#include "cpu/kernels/elementwise.hpp"

#include <cmath>
#include <utility>

#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace recurra::cpu::HWY_NAMESPACE {
namespace {

// Integers travel as the bits of floats.
HWY_INLINE Floats as_floats(Integers value) { return hn::BitCast(kFloats, value); }
HWY_INLINE Integers as_integers(Floats value) { return hn::BitCast(kIntegers, value); }
HWY_INLINE Floats truth(hn::Mask<decltype(kFloats)> mask) {
  return hn::IfThenElseZero(mask, as_floats(hn::Set(kIntegers, 1)));
}

/// Highway's sine and cosine lose accuracy for large angles, which are rare enough to take one by one.
template <bool kSine>
HWY_INLINE Floats sine_or_cosine(Floats x) {
  if (hn::AllTrue(kFloats, hn::Lt(hn::Abs(x), splat(1000)))) return kSine ? hn::Sin(kFloats, x) : hn::Cos(kFloats, x);
  std::array<float, kLanes> lanes = {};
  store(x, lanes.data());
  for (float& lane : lanes) lane = kSine ? std::sin(lane) : std::cos(lane);
  return load(lanes.data());
}

template <ScalarOp kOp>
HWY_INLINE Floats unary(Floats x) {
  using enum ScalarOp;
  if constexpr (kOp == Neg) return hn::Neg(x);
  if constexpr (kOp == Abs) return hn::Abs(x);
  if constexpr (kOp == Floor) return hn::Floor(x);
  if constexpr (kOp == Ceil) return hn::Ceil(x);
  if constexpr (kOp == RoundEven) return hn::Round(x);
  if constexpr (kOp == Sqrt) return hn::Sqrt(x);
  if constexpr (kOp == Exp) return vector_exp(x);
  if constexpr (kOp == Log) return vector_log(x);
  if constexpr (kOp == Sin || kOp == Cos) return sine_or_cosine<kOp == Sin>(x);
  if constexpr (kOp == Tanh) return vector_tanh(x);
  if constexpr (kOp == Sigmoid) return vector_sigmoid(x);
  if constexpr (kOp == Softplus) return vector_softplus(x);
  if constexpr (kOp == Erf) return vector_erf(x);
}

template <ScalarOp kOp>
HWY_INLINE Floats binary(Floats a, Floats b) {
  using enum ScalarOp;
  if constexpr (kOp == Add) return hn::Add(a, b);
  if constexpr (kOp == Sub) return hn::Sub(a, b);
  if constexpr (kOp == Mul) return hn::Mul(a, b);
  if constexpr (kOp == Div) return hn::Div(a, b);
  if constexpr (kOp == Min) return vector_min(a, b);
  if constexpr (kOp == Max) return vector_max(a, b);
  if constexpr (kOp == Equal) return truth(hn::Eq(a, b));
  if constexpr (kOp == Less) return truth(hn::Lt(a, b));
  if constexpr (kOp == LessEqual) return truth(hn::Le(a, b));
}

HWY_INLINE Floats from_integer(Floats x) { return hn::ConvertTo(kFloats, as_integers(x)); }
HWY_INLINE Floats to_integer(Floats x) {
  return as_floats(hn::ConvertTo(kIntegers, hn::IfThenZeroElse(hn::IsNaN(x), x)));
}
HWY_INLINE Floats select(Floats condition, Floats a, Floats b) {
  return hn::IfThenElse(hn::RebindMask(kFloats, hn::Eq(as_integers(condition), hn::Zero(kIntegers))), b, a);
}
HWY_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return hn::Add(hn::Mul(a, b), c); }
HWY_INLINE Floats select_less(Floats a, Floats b, Floats c, Floats d) { return hn::IfThenElse(hn::Lt(a, b), c, d); }

template <auto kFunction, std::size_t... kArgument>
HWY_INLINE void apply(const Places& places, std::byte* const* pointers, std::int64_t rows, std::int64_t columns,
                      std::index_sequence<kArgument...> /*arguments*/) {
  constexpr std::int64_t kSize = sizeof(float);
  const std::int64_t steps[] = {places[kArgument + 1].column_stride * (kLanes / kSize)...};
  const std::int64_t whole = columns / kLanes * kLanes;
  const std::int64_t rest = columns - whole;
  // What takes each pointer from the end of a row's whole vectors to the next row.
  const std::int64_t skips[] = {(places[kArgument + 1].row_stride - places[kArgument + 1].column_stride * whole) /
                                kSize...};
  const float* from[] = {reinterpret_cast<const float*>(places[kArgument + 1].start(pointers))...};
  auto* to = reinterpret_cast<float*>(places[0].start(pointers));
  const std::int64_t to_stride = places[0].row_stride / kSize;
  for (std::int64_t row = 0; row < rows; ++row, to += to_stride) {
    for (std::int64_t column = 0; column < whole; column += kLanes) {
      store(kFunction(load(from[kArgument])...), to + column);
      ((from[kArgument] += steps[kArgument]), ...);
    }
    if (rest > 0) store_first(kFunction(load_first(from[kArgument], rest)...), to + whole, rest);
    ((from[kArgument] += skips[kArgument]), ...);
  }
}

template <auto kFunction, std::size_t kArguments>
void routine(const Places& places, std::byte* const* pointers, std::int64_t rows, std::int64_t columns) {
  apply<kFunction>(places, pointers, rows, columns, std::make_index_sequence<kArguments>());
}

template <ScalarOp... kOps>
Routine find_unary(ScalarOp op) {
  Routine found = nullptr;
  ((found = op == kOps ? &routine<unary<kOps>, 1> : found), ...);
  return found;
}

template <ScalarOp... kOps>
Routine find_binary(ScalarOp op) {
  Routine found = nullptr;
  ((found = op == kOps ? &routine<binary<kOps>, 2> : found), ...);
  return found;
}

Routine find(ScalarOp op, Element result, Element argument) {
  using enum ScalarOp;
  if (result == Element::I64 || argument == Element::I64) return nullptr;
  if (op == Select) return &routine<select, 3>;
  if (op == Convert && result != argument) {
    return result == Element::F32 ? &routine<from_integer, 1> : &routine<to_integer, 1>;
  }
  if (argument != Element::F32) return nullptr;
  if (const Routine found = find_binary<Add, Sub, Mul, Div, Min, Max, Equal, Less, LessEqual>(op)) return found;
  return find_unary<Neg, Abs, Floor, Ceil, RoundEven, Sqrt, Exp, Log, Sin, Cos, Tanh, Sigmoid, Softplus, Erf>(op);
}

Routine find_compound(Compound compound) {
  return compound == Compound::MulAdd ? &routine<multiply_add, 3> : &routine<select_less, 4>;
}

const ElementwiseKernels* elementwise_table() {
  static constexpr ElementwiseKernels kTable = {find, find_compound};
  return &kTable;
}

}  // namespace
}  // namespace recurra::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace recurra::cpu {

HWY_EXPORT(elementwise_table);
const ElementwiseKernels& elementwise_kernels() { return *HWY_DYNAMIC_DISPATCH(elementwise_table)(); }

}  // namespace recurra::cpu
#endif
