// For kernels that serve every element type. Needs math/floats.h and math/integers.h.
// The launch sets ELEMENT to an Element, and COMBINE to a Combine if the kernel combines.

#if ELEMENT == 0
#define element float
#define OF_ELEMENT(name) name##_f32
#define ELEMENT_OF(whole) TO_FLOAT(whole)
#define LOWEST neg_f32(F32_INFINITY)
#define HIGHEST F32_INFINITY
#elif ELEMENT == 1
#define element int
#define OF_ELEMENT(name) name##_i32
#define ELEMENT_OF(whole) (whole)
#define LOWEST TO_INT(0x80000000u)
#define HIGHEST 0x7FFFFFFF
#else
#define element uint2
#define OF_ELEMENT(name) name##_i64
#define ELEMENT_OF(whole) i32_to_i64(whole)
#define LOWEST UINT2(0u, 0x80000000u)
#define HIGHEST UINT2(~0u, 0x7FFFFFFFu)
#endif

#ifdef COMBINE
FUNCTION element combine(element a, element b) {
#if COMBINE == 0
#define IDENTITY ELEMENT_OF(0)
  return b;
#elif COMBINE == 1
#define IDENTITY ELEMENT_OF(0)
  return OF_ELEMENT(add)(a, b);
#elif COMBINE == 2
#define IDENTITY ELEMENT_OF(1)
  return OF_ELEMENT(mul)(a, b);
#elif COMBINE == 3
#define IDENTITY LOWEST
  return OF_ELEMENT(max)(a, b);
#else
#define IDENTITY HIGHEST
  return OF_ELEMENT(min)(a, b);
#endif
}
#endif

// Keys are in the elements' order when compared with is_below_u64. The two zeros are equal, and NaN is the highest.
FUNCTION uint2 order_key(element x) {
#if ELEMENT == 0
  if (is_nan_f32(x)) return UINT2(~0u);
  return UINT2(0u, sign_bit(x) != 0u ? 0x80000000u - magnitude_bits(x) : 0x80000000u + magnitude_bits(x));
#elif ELEMENT == 1
  return UINT2(0u, TO_UINT(x) ^ 0x80000000u);
#else
  return UINT2(x.x, x.y ^ 0x80000000u);
#endif
}
