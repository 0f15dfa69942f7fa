// ScalarOps on F32 that need a series. Needs floats.h. Drivers' own versions are not used: the specifications let them
// be wrong in the third digit, and leave them undefined for negative, large or special arguments.

#define F32_HALF_PI 1.57079632679f
#define F32_LN_2 0.69314718056f
#define F32_LOG2_E 1.44269504089f

// e^r for |r| <= ln(2) / 2.
FUNCTION float exp_series(float r) {
  float tail = fma(fma(fma(r, 1.0f / 5040.0f, 1.0f / 720.0f), r, 1.0f / 120.0f), r, 1.0f / 24.0f);
  return fma(fma(fma(fma(tail, r, 1.0f / 6.0f), r, 0.5f), r, 1.0f), r, 1.0f);
}

FUNCTION float exp_f32(float x) {
  float bounded_x = min(max(x, -110.0f), 90.0f);
  float n = rint(bounded_x * F32_LOG2_E);
  // The first part of ln(2) is short, so that its product is exact.
  EXACT float r = (bounded_x - n * 0.693359375f) + n * 2.12194440e-4f;
  if (!is_finite_f32(x)) return as_uint(x) == 0xFF800000u ? 0.0f : x;
  return scale_f32(exp_series(r), TO_INT(n));
}

// 1 + z/3 + z^2/5 + ...: atanh(s) / s for z = s^2, and atan(s) / s for z = -s^2. |s| is at most 0.42.
FUNCTION float odd_reciprocal_series(float z) {
  float sum = 1.0f / 17.0f;
  UNROLL for (int k = 15; k > 0; k -= 2) sum = fma(sum, z, 1.0f / TO_FLOAT(k));
  return sum;
}

// ln(1 + u) for u within [-0.3, 1].
FUNCTION float log_of_one_plus(float u) {
  float s = u / (2.0f + u);
  return 2.0f * s * odd_reciprocal_series(s * s);
}

// A finite, non-zero |x| as 2^(.x) * e^(.y), with a whole .x and a small .y.
FUNCTION float2 split_logarithm(float x) {
  uint zeros = clz(significand_f32(x)) - 8u;
  uint fraction = (significand_f32(x) << zeros) & 0x7FFFFFu;
  uint halved = fraction > 0x3504F3u ? 1u : 0u;
  EXACT float past_one = as_float(fraction | ((127u - halved) << 23)) - 1.0f;
  return FLOAT2(TO_FLOAT(TO_INT(exponent_f32(x) - zeros + halved) - 127), log_of_one_plus(past_one));
}

FUNCTION float log_f32(float x) {
  if (magnitude_bits(x) == 0u) return neg_f32(F32_INFINITY);
  if (as_uint(x) >= 0x7F800000u) return as_uint(x) == 0x7F800000u ? x : F32_NAN;
  float2 parts = split_logarithm(x);
  return fma(parts.x, F32_LN_2, parts.y);
}

// |x|^y for finite, non-zero arguments.
FUNCTION float power_of_size(float x, float y) {
  if (y == rint(y) && fabs(y) <= 32.0f) {
    // Products are exact wherever the result can be, and squares are the common case.
    float base = fabs(x);
    float power = 1.0f;
    for (uint n = TO_UINT(fabs(y)); n != 0u; n >>= 1) {
      if ((n & 1u) != 0u) power *= base;
      base *= base;
    }
    return y < 0.0f ? div_f32(1.0f, power) : power;
  }
  if (y == 0.5f) return sqrt_f32(fabs(x));
  float2 parts = split_logarithm(x);
  float rough = y * fma(parts.y, F32_LOG2_E, parts.x);
  if (fabs(rough) > 160.0f) return rough > 0.0f ? F32_INFINITY : 0.0f;
  float n = rint(rough);
  // y's leading bits times the whole exponent are exact, so taking n away loses nothing.
  float leading = as_float(as_uint(y) & 0xFFFFF000u);
  EXACT float r = ((leading * parts.x - n) + (y - leading) * parts.x) * F32_LN_2 + y * parts.y;
  return scale_f32(exp_series(r), TO_INT(n));
}

FUNCTION float pow_f32(float x, float y) {
  if (magnitude_bits(y) == 0u || as_uint(x) == 0x3F800000u) return 1.0f;
  if (is_nan_f32(x) || is_nan_f32(y)) return F32_NAN;
  bool whole = !is_finite_f32(y) || y == rint(y);
  bool odd = whole && magnitude_bits(y) < 0x4B800000u && (TO_INT(y) & 1) != 0;
  float size = 1.0f;
  if (is_finite_f32(x) && is_finite_f32(y) && magnitude_bits(x) != 0u) {
    size = sign_bit(x) != 0u && !whole ? F32_NAN : power_of_size(x, y);
  } else if (magnitude_bits(x) != 0x3F800000u) {
    size = (magnitude_bits(x) > 0x3F800000u) == (sign_bit(y) == 0u) ? F32_INFINITY : 0.0f;
  }
  return odd ? with_sign_of(size, x) : size;
}

// Word k of 2 / pi in binary. Word 0 is its whole part.
FUNCTION uint two_over_pi_word(uint k) {
  if (k < 4u) return k < 2u ? (k == 0u ? 0u : 0xA2F9836Eu) : (k == 2u ? 0x4E441529u : 0xFC2757D1u);
  return k < 6u ? (k == 4u ? 0xF534DDC0u : 0xDB629599u) : (k == 6u ? 0x3C439041u : 0xFE5163ABu);
}

FUNCTION uint two_over_pi_bits(uint from_bit) {
  uint skipped = from_bit & 31u;
  uint word = from_bit >> 5;
  return (two_over_pi_word(word) << skipped) | (two_over_pi_word(word + 1u) >> 1 >> (31u - skipped));
}

// Whole quarter turns come off in integers, with the bits of 2 / pi that matter at x's exponent (Payne and Hanek).
FUNCTION float2 sine_and_cosine(float x) {
  if (!is_finite_f32(x)) return FLOAT2(F32_NAN);
  float r = fabs(x);
  uint quarters = 0u;
  if (r > 0.785f) {
    uint digits = significand_f32(x);
    uint from_bit = exponent_f32(x) - 120u;
    uint middle = two_over_pi_bits(from_bit + 32u);
    uint carried = mul_hi(digits, two_over_pi_bits(from_bit + 64u));
    uint low = digits * middle + carried;
    uint high = digits * two_over_pi_bits(from_bit) + mul_hi(digits, middle) + (low < carried ? 1u : 0u);
    quarters = (high + 0x20000000u) >> 30;
    r = fma(TO_FLOAT(low), 2.3283064365e-10f, TO_FLOAT(TO_INT(high - (quarters << 30)))) * 1.46291807927e-9f;
  }
  float z = r * r;
  float s = fma(fma(fma(fma(z, 1.0f / 362880.0f, -1.0f / 5040.0f), z, 1.0f / 120.0f), z, -1.0f / 6.0f), z * r, r);
  float c = fma(fma(fma(z, -1.0f / 3628800.0f, 1.0f / 40320.0f), z, -1.0f / 720.0f), z, 1.0f / 24.0f);
  c = fma(fma(c, z, -0.5f), z, 1.0f);
  float2 pair = (quarters & 1u) != 0u ? FLOAT2(c, -s) : FLOAT2(s, c);
  if ((quarters & 2u) != 0u) pair = -pair;
  return FLOAT2(as_float(as_uint(pair.x) ^ sign_bit(x)), pair.y);
}

FUNCTION float sin_f32(float x) { return sine_and_cosine(x).x; }
FUNCTION float cos_f32(float x) { return sine_and_cosine(x).y; }

FUNCTION float tan_f32(float x) {
  float2 pair = sine_and_cosine(x);
  return div_f32(pair.x, pair.y);
}

// The angle of the point (run, rise), with neither negative.
FUNCTION float angle_of(float rise, float run) {
  bool steep = rise > 2.41421356f * run;
  bool shallow = rise < 0.41421356f * run;
  float s = steep ? -run / rise : (shallow ? rise / run : (rise - run) / (rise + run));
  return fma(s, odd_reciprocal_series(-s * s), steep ? F32_HALF_PI : (shallow ? 0.0f : 0.5f * F32_HALF_PI));
}

FUNCTION float atan_f32(float x) { return is_nan_f32(x) ? x : with_sign_of(angle_of(min(fabs(x), 1.0e30f), 1.0f), x); }

FUNCTION float asin_f32(float x) {
  if (magnitude_bits(x) > 0x3F800000u) return F32_NAN;
  EXACT float cosine_squared = (1.0f - x) * (1.0f + x);
  return with_sign_of(angle_of(fabs(x), sqrt_f32(cosine_squared)), x);
}

FUNCTION float acos_f32(float x) {
  return magnitude_bits(x) > 0x3F800000u ? F32_NAN : 2.0f * angle_of(sqrt_f32(1.0f - x), sqrt_f32(1.0f + x));
}

FUNCTION float tanh_f32(float x) {
  float z = x * x;
  float near = fma(fma(fma(fma(z, 62.0f / 2835.0f, -17.0f / 315.0f), z, 2.0f / 15.0f), z, -1.0f / 3.0f), z * x, x);
  float far = 1.0f - 2.0f / (exp_f32(min(2.0f * fabs(x), 40.0f)) + 1.0f);
  return is_nan_f32(x) ? x : with_sign_of(magnitude_bits(x) < 0x3E800000u ? near : far, x);
}

FUNCTION float sigmoid_f32(float x) {
  float decay = exp_f32(neg_f32(abs_f32(x)));
  return is_nan_f32(x) ? x : (sign_bit(x) != 0u ? decay : 1.0f) / (1.0f + decay);
}

FUNCTION float softplus_f32(float x) { return max_f32(x, 0.0f) + log_of_one_plus(exp_f32(neg_f32(abs_f32(x)))); }

// Taylor's series below 1, and above it formula 7.1.26 of Abramowitz and Stegun.
FUNCTION float erf_f32(float x) {
  if (is_nan_f32(x)) return x;
  float size = min(fabs(x), 10.0f);
  float z = size * size;
  if (size < 1.0f) {
    float sum = 1.0f / 21.0f;
    UNROLL for (int k = 10; k > 0; --k) sum = fma(sum * z, -1.0f / TO_FLOAT(k), 1.0f / TO_FLOAT(2 * k - 1));
    return 1.12837916710f * x * sum;
  }
  float t = 1.0f / fma(0.3275911f, size, 1.0f);
  float factor = fma(fma(fma(fma(1.061405429f, t, -1.453152027f), t, 1.421413741f), t, -0.284496736f), t, 0.254829592f);
  return with_sign_of(1.0f - factor * t * exp_f32(-z), x);
}
