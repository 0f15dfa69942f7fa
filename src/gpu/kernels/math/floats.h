// ScalarOps on F32 that need no series. Special values are told by their bits, which no compiler reasons away.

#define F32_INFINITY as_float(0x7F800000u)
#define F32_NAN as_float(0x7FC00000u)
#define magnitude_bits(x) (as_uint(x) & 0x7FFFFFFFu)
#define sign_bit(x) (as_uint(x) & 0x80000000u)
#define is_nan_f32(x) (magnitude_bits(x) > 0x7F800000u)
#define is_finite_f32(x) (magnitude_bits(x) < 0x7F800000u)
#define with_sign_of(size, x) as_float(magnitude_bits(size) | sign_bit(x))

#define neg_f32(x) as_float(as_uint(x) ^ 0x80000000u)
#define abs_f32(x) as_float(magnitude_bits(x))
#define floor_f32(x) floor(x)
#define ceil_f32(x) ceil(x)
#define round_even_f32(x) rint(x)
#define round_to_half_f32(x) round_to_half(x)
#define add_f32(a, b) ((a) + (b))
#define sub_f32(a, b) ((a) - (b))
#define mul_f32(a, b) ((a) * (b))
#define equal_f32(a, b) ((a) == (b) ? 1 : 0)
#define less_f32(a, b) ((a) < (b) ? 1 : 0)
#define less_equal_f32(a, b) ((a) <= (b) ? 1 : 0)

FUNCTION float sign_f32(float x) { return is_nan_f32(x) || magnitude_bits(x) == 0u ? x : with_sign_of(1.0f, x); }
FUNCTION float min_f32(float a, float b) { return is_nan_f32(a) || is_nan_f32(b) ? F32_NAN : (b < a ? b : a); }
FUNCTION float max_f32(float a, float b) { return is_nan_f32(a) || is_nan_f32(b) ? F32_NAN : (a < b ? b : a); }

// x * 2^n, for n within [-252, 254].
FUNCTION float scale_f32(float x, int n) {
  int first_part = n >> 1;
  EXACT float scaled = (x * as_float(TO_UINT(first_part + 127) << 23)) * as_float(TO_UINT(n - first_part + 127) << 23);
  return scaled;
}

// GPUs multiply by a rough reciprocal. One correction makes 6 / 3 exactly 2, which floor and casts depend on.
FUNCTION float div_f32(float a, float b) {
#if REFINES_QUOTIENTS
  float scale = magnitude_bits(b) > 0x7E000000u ? 0.0625f : 1.0f;
  EXACT float dividend = a * scale;
  EXACT float divisor = b * scale;
  EXACT float rough = dividend / divisor;
  EXACT float refined = fma(fma(-rough, divisor, dividend), fast_reciprocal(divisor), rough);
  return is_finite_f32(refined) && magnitude_bits(rough) != 0u ? refined : rough;
#else
  EXACT float quotient = a / b;
  return quotient;
#endif
}

FUNCTION float sqrt_f32(float x) {
  if (magnitude_bits(x) == 0u || as_uint(x) == 0x7F800000u) return x;
  if (as_uint(x) > 0x7F800000u) return F32_NAN;
  EXACT float root = sqrt(x);
#if REFINES_QUOTIENTS
  EXACT float refined = fma(fma(-root, root, x), 0.5f * fast_reciprocal(root), root);
  if (is_finite_f32(refined)) root = refined;
#endif
  return root;
}

// A finite float is its significand times 2^(its exponent - 150).
#define exponent_f32(x) max(magnitude_bits(x) >> 23, 1u)
#define significand_f32(x) (magnitude_bits(x) - ((exponent_f32(x) - 1u) << 23))

// Exact, by long division of the significands.
FUNCTION float remainder_f32(float a, float b) {
  if (!is_finite_f32(a) || is_nan_f32(b) || magnitude_bits(b) == 0u) return F32_NAN;
  if (magnitude_bits(a) < magnitude_bits(b)) return a;
  uint rest = significand_f32(a) % significand_f32(b);
  for (uint gap = exponent_f32(a) - exponent_f32(b); gap > 0u; gap -= min(gap, 8u)) {
    rest = (rest << min(gap, 8u)) % significand_f32(b);
  }
  return with_sign_of(scale_f32(TO_FLOAT(rest), TO_INT(exponent_f32(b)) - 150), a);
}
