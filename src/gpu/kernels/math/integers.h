// ScalarOps on I32 and I64, and conversions. Needs floats.h. Arithmetic is unsigned, because only that is sure to wrap.
// I64 is a pair of words on every device, so all of them give the same results.

FUNCTION int neg_i32(int a) { return TO_INT(0u - TO_UINT(a)); }
FUNCTION int abs_i32(int a) { return a < 0 ? neg_i32(a) : a; }
FUNCTION int sign_i32(int a) { return a < 0 ? -1 : (a > 0 ? 1 : 0); }
#define add_i32(a, b) TO_INT(TO_UINT(a) + TO_UINT(b))
#define sub_i32(a, b) TO_INT(TO_UINT(a) - TO_UINT(b))
#define mul_i32(a, b) TO_INT(TO_UINT(a) * TO_UINT(b))
#define min_i32(a, b) min(a, b)
#define max_i32(a, b) max(a, b)
#define bit_and_i32(a, b) ((a) & (b))
#define bit_or_i32(a, b) ((a) | (b))
#define bit_xor_i32(a, b) ((a) ^ (b))
#define shift_left_i32(a, b) (TO_UINT(b) < 32u ? TO_INT(TO_UINT(a) << TO_UINT(b)) : 0)
#define shift_right_i32(a, b) (TO_UINT(b) < 32u ? TO_INT(TO_UINT(a) >> TO_UINT(b)) : 0)
#define equal_i32(a, b) ((a) == (b) ? 1 : 0)
#define less_i32(a, b) ((a) < (b) ? 1 : 0)
#define less_equal_i32(a, b) ((a) <= (b) ? 1 : 0)

FUNCTION int div_i32(int a, int b) {
  if (b == 0) return 0;
  int size = TO_INT(TO_UINT(abs_i32(a)) / TO_UINT(abs_i32(b)));
  return (a ^ b) < 0 ? neg_i32(size) : size;
}

FUNCTION int remainder_i32(int a, int b) { return b == 0 ? 0 : sub_i32(a, mul_i32(div_i32(a, b), b)); }

#define is_negative_i64(a) (TO_INT((a).y) < 0)
#define is_zero_i64(a) (((a).x | (a).y) == 0u)
#define is_below_u64(a, b) ((a).y < (b).y || ((a).y == (b).y && (a).x < (b).x))
#define bit_and_i64(a, b) ((a) & (b))
#define bit_or_i64(a, b) ((a) | (b))
#define bit_xor_i64(a, b) ((a) ^ (b))
#define i64_to_i32(a) TO_INT((a).x)
#define i32_to_f32(a) TO_FLOAT(a)

FUNCTION uint2 i32_to_i64(int a) { return UINT2(TO_UINT(a), TO_UINT(a >> 31)); }
FUNCTION uint2 add_i64(uint2 a, uint2 b) { return UINT2(a.x + b.x, a.y + b.y + (a.x + b.x < a.x ? 1u : 0u)); }
FUNCTION uint2 sub_i64(uint2 a, uint2 b) { return UINT2(a.x - b.x, a.y - b.y - (a.x < b.x ? 1u : 0u)); }
FUNCTION uint2 mul_i64(uint2 a, uint2 b) { return UINT2(a.x * b.x, mul_hi(a.x, b.x) + a.x * b.y + a.y * b.x); }
FUNCTION uint2 neg_i64(uint2 a) { return sub_i64(UINT2(0u), a); }
FUNCTION uint2 abs_i64(uint2 a) { return is_negative_i64(a) ? neg_i64(a) : a; }
FUNCTION uint2 sign_i64(uint2 a) { return i32_to_i64(is_negative_i64(a) ? -1 : (is_zero_i64(a) ? 0 : 1)); }
FUNCTION int equal_i64(uint2 a, uint2 b) { return a.x == b.x && a.y == b.y ? 1 : 0; }
FUNCTION int less_i64(uint2 a, uint2 b) { return TO_INT(a.y) < TO_INT(b.y) || (a.y == b.y && a.x < b.x) ? 1 : 0; }
FUNCTION int less_equal_i64(uint2 a, uint2 b) { return 1 - less_i64(b, a); }
FUNCTION uint2 min_i64(uint2 a, uint2 b) { return less_i64(b, a) != 0 ? b : a; }
FUNCTION uint2 max_i64(uint2 a, uint2 b) { return less_i64(a, b) != 0 ? b : a; }

FUNCTION uint2 shift_left_i64(uint2 a, uint2 by) {
  if (by.y != 0u || by.x >= 64u) return UINT2(0u);
  if (by.x >= 32u) return UINT2(0u, a.x << (by.x - 32u));
  return UINT2(a.x << by.x, (a.y << by.x) | (a.x >> 1 >> (31u - by.x)));
}

FUNCTION uint2 shift_right_i64(uint2 a, uint2 by) {
  if (by.y != 0u || by.x >= 64u) return UINT2(0u);
  if (by.x >= 32u) return UINT2(a.y >> (by.x - 32u), 0u);
  return UINT2((a.x >> by.x) | (a.y << 1 << (31u - by.x)), a.y >> by.x);
}

// The quotient's bits enter the dividend as its own leave for the remainder.
FUNCTION uint2 div_u64(uint2 dividend, uint2 divisor) {
  if ((dividend.y | divisor.y) == 0u) return UINT2(dividend.x / divisor.x, 0u);
  uint2 rest = UINT2(0u);
  NO_UNROLL for (uint bit = 0u; bit < 64u; ++bit) {
    rest = add_i64(rest, rest) | UINT2(dividend.y >> 31, 0u);
    dividend = add_i64(dividend, dividend);
    if (!is_below_u64(rest, divisor)) {
      rest = sub_i64(rest, divisor);
      dividend.x |= 1u;
    }
  }
  return dividend;
}

FUNCTION uint2 div_i64(uint2 a, uint2 b) {
  if (is_zero_i64(b)) return b;
  uint2 size = div_u64(abs_i64(a), abs_i64(b));
  return is_negative_i64(a ^ b) ? neg_i64(size) : size;
}

FUNCTION uint2 remainder_i64(uint2 a, uint2 b) { return is_zero_i64(b) ? b : sub_i64(a, mul_i64(div_i64(a, b), b)); }

FUNCTION uint2 pow_i64(uint2 base, uint2 exponent) {
  uint2 power = UINT2(1u, 0u);
  if (is_negative_i64(exponent)) {
    if (equal_i64(abs_i64(base), power) == 0) return UINT2(0u);
    exponent = exponent & power;
  }
  while (!is_zero_i64(exponent)) {
    if ((exponent.x & 1u) != 0u) power = mul_i64(power, base);
    base = mul_i64(base, base);
    exponent = shift_right_i64(exponent, UINT2(1u, 0u));
  }
  return power;
}

#define pow_i32(base, exponent) i64_to_i32(pow_i64(i32_to_i64(base), i32_to_i64(exponent)))

FUNCTION int f32_to_i32(float x) {
  if (magnitude_bits(x) < 0x4F000000u) return TO_INT(x);
  return is_nan_f32(x) ? 0 : TO_INT(sign_bit(x) != 0u ? 0x80000000u : 0x7FFFFFFFu);
}

FUNCTION uint2 f32_to_i64(float x) {
  if (magnitude_bits(x) < 0x4F000000u || is_nan_f32(x)) return i32_to_i64(f32_to_i32(x));
  if (magnitude_bits(x) >= 0x5F000000u) return sign_bit(x) != 0u ? UINT2(0u, 0x80000000u) : UINT2(~0u, 0x7FFFFFFFu);
  uint2 size = shift_left_i64(UINT2(significand_f32(x), 0u), UINT2(exponent_f32(x) - 150u, 0u));
  return sign_bit(x) != 0u ? neg_i64(size) : size;
}

// Keeps 31 bits and whether any below them is set, so that there is one rounding.
FUNCTION float i64_to_f32(uint2 a) {
  uint2 size = abs_i64(a);
  uint2 dropped = UINT2(size.y != 0u ? 33u - clz(size.y) : size.x >> 31, 0u);
  uint2 kept = shift_right_i64(size, dropped);
  uint inexact = TO_UINT(1 - equal_i64(shift_left_i64(kept, dropped), size));
  float value = scale_f32(TO_FLOAT(TO_INT(kept.x | inexact)), TO_INT(dropped.x));
  return is_negative_i64(a) ? -value : value;
}
