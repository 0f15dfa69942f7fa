// Functions of float vectors, within a few units in the last place over the whole range. NaN gives NaN.
// Included once for each target.
#if defined(RECURRA_CPU_KERNELS_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RECURRA_CPU_KERNELS_MATH_INL_H
#undef RECURRA_CPU_KERNELS_MATH_INL_H
#else
#define RECURRA_CPU_KERNELS_MATH_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include <limits>

#include "cpu/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace recurra::cpu::HWY_NAMESPACE {

/// Coefficients start from the constant term.
template <class... Rest>
HWY_INLINE Floats polynomial(Floats x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(first);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(first));
  }
}

/// Clamps, and passes a NaN in x on. x86's minimum and maximum give their second argument if either is NaN.
HWY_INLINE Floats clamped(Floats x, float low, float high) {
#if HWY_ARCH_X86
  return hn::Max(splat(low), hn::Min(splat(high), x));
#else
  return hn::IfThenElse(hn::IsNaN(x), x, hn::Max(splat(low), hn::Min(splat(high), x)));
#endif
}

/// e^x = 2^n * (1 + fraction), where the low bits of `exponent` hold n + 127.
struct Exponential {
  Integers exponent;
  Floats fraction;

  static HWY_INLINE Floats power_of_two(Integers biased) { return hn::BitCast(kFloats, hn::ShiftLeft<23>(biased)); }
  HWY_INLINE Floats scale() const { return power_of_two(exponent); }
};

/// Adding it leaves a small number's nearest integer, plus the exponent's bias, in the low bits.
constexpr float kRounder = 0x1.8p23F + 127;

/// Without kExact, the relative error grows to 2e-7 where |x| is largest.
template <bool kExact>
HWY_INLINE Exponential split_exponential(Floats x) {
  const Floats shifted = hn::MulAdd(x, splat(1.44269504F), splat(kRounder));
  const Floats n = hn::Sub(shifted, splat(kRounder));
  // ln 2 may come in two parts, the first of which multiplies exactly.
  const Floats r = kExact || !HWY_NATIVE_FMA
                       ? hn::MulAdd(n, splat(-1.42860677e-6F), hn::MulAdd(n, splat(-0.693145752F), x))
                       : hn::MulAdd(n, splat(-0.693147182F), x);
  const Floats square = hn::Mul(r, r);
  // The minimax fit of (e^r - 1 - r) / r^2 for |r| <= ln 2 / 2, in halves that need not wait for each other.
  const Floats upper = hn::MulAdd(square, splat(0.00138825299F), polynomial(r, 0.0416672004F, 0.00836654303F));
  const Floats tail = hn::MulAdd(square, upper, polynomial(r, 0.499999982F, 0.166665435F));
  return {hn::BitCast(kIntegers, shifted), hn::MulAdd(tail, square, r)};
}

/// e^x - 1, for |x| <= 87.
HWY_INLINE Floats exp_minus_one(Floats x) {
  const Exponential parts = split_exponential<false>(x);
  return hn::MulAdd(parts.scale(), parts.fraction, hn::Sub(parts.scale(), splat(1)));
}

HWY_INLINE Floats vector_exp(Floats x) {
  const Exponential parts = split_exponential<true>(clamped(x, -104, 89));
  // Two factors reach the denormals and infinity, which one cannot.
  const Integers n = hn::Sub(parts.exponent, hn::BitCast(kIntegers, splat(kRounder)));
  const Integers half = hn::ShiftRight<1>(n);
  const Floats first = Exponential::power_of_two(hn::Add(half, hn::Set(kIntegers, 127)));
  return hn::Mul(hn::MulAdd(first, parts.fraction, first), Exponential::power_of_two(hn::Sub(parts.exponent, half)));
}

/// Results below 5e-39 are zero.
HWY_INLINE Floats vector_sigmoid(Floats x) {
  // At the upper bound the scale is infinite.
  const Exponential parts = split_exponential<false>(clamped(hn::Neg(x), -20, 89));
  return hn::Div(splat(1), hn::MulAdd(parts.scale(), hn::Add(parts.fraction, splat(1)), splat(1)));
}

HWY_INLINE Floats vector_tanh(Floats x) {
  const Floats grown = exp_minus_one(clamped(hn::Add(x, x), -20, 20));
  return hn::Div(grown, hn::Add(grown, splat(2)));
}

HWY_INLINE Floats vector_log(Floats x) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const Floats zero = hn::Zero(kFloats);
  const Floats finite = hn::IfThenElse(hn::Lt(x, splat(kInfinity)), hn::Log(kFloats, x), x);
  const Floats edge = hn::IfThenElse(hn::Eq(x, zero), splat(-kInfinity), hn::NaN(kFloats));
  return hn::IfThenElse(hn::Gt(x, zero), finite, edge);
}

HWY_INLINE Floats vector_softplus(Floats x) {
  const Floats small = hn::Log1p(kFloats, vector_exp(hn::Neg(hn::Abs(x))));
  return hn::Add(hn::IfThenZeroElse(hn::Lt(x, hn::Zero(kFloats)), x), small);
}

HWY_INLINE Floats vector_erf(Floats x) {
  const Floats size = clamped(hn::Abs(x), 0, 4);
  // The minimax fit of -ln(erfc(x)) / x up to 4, past which erf rounds to 1.
  const Floats rate = polynomial(size, 1.12837918F, 0.636618918F, 0.102783867F, -0.0191816595F, -9.6582036e-05F,
                                 0.00159259321F, -0.000586410929F, 0.000103052141F, -7.45043561e-06F);
  return hn::CopySign(exp_minus_one(hn::Neg(hn::Mul(size, rate))), x);
}

}  // namespace recurra::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
