// The dialect's words that read the same in both languages.

LANGUAGE_FUNCTIONS

#define read_word(name, i) name##_words[i]
#define read_word2(name, i) name##_words2[i]
#define read_word4(name, i) name##_words4[i]
#define write_word(name, i, value) name##_words[i] = (value)
#define write_word2(name, i, value) name##_words2[i] = (value)
#define write_word4(name, i, value) name##_words4[i] = (value)

// An image holds element e in texel e / 4, and 2^IMAGE_ROW_SHIFT texels in a row.
#define TEXEL_X(element) (((element) >> 2) & ((1u << IMAGE_ROW_SHIFT) - 1u))
#define TEXEL_Y(element) ((element) >> (2 + IMAGE_ROW_SHIFT))
#define read_image4(image, element) read_texel(image, TEXEL_X(element), TEXEL_Y(element))
#define read_image(image, element) texel_lane(read_image4(image, element), (element) & 3u)
#define write_image4(image, element, texel) write_texel(image, TEXEL_X(element), TEXEL_Y(element), texel)

#if SPLITS_GRID
#define group_along(axis) (group_in_dispatch(axis) + ARGUMENT(FIRST_GROUP_ARGUMENT + axis))
#else
#define group_along(axis) group_in_dispatch(axis)
#endif
#define group_x group_along(0)
#define group_y group_along(1)
#define group_z group_along(2)

#define FAILURE_STALL 1
#define FAILURE_BAD_INDEX 2
#define FAILURE_BAD_LENGTH 3
#define FAILURE_OUT_OF_RANGE 4

// The nearest fp16 value, ties to even.
FUNCTION float round_to_half(float x) {
  uint size = as_uint(x) & 0x7FFFFFFFu;
  uint rounded = (size + 0xFFFu + ((size >> 13) & 1u)) & 0xFFFFE000u;
  if (size < 0x38800000u) rounded = as_uint(rint(as_float(size) * 16777216.0f) * 5.9604644775390625e-8f);
  if (size >= 0x477FF000u) rounded = size > 0x7F800000u ? 0x7FC00000u : 0x7F800000u;
  return as_float((as_uint(x) & 0x80000000u) | rounded);
}

// index / divisor for an index below 2^31, from the two numbers that the host derives from the divisor.
FUNCTION uint divide_index(uint index, uint multiplier, uint shift) {
  return (mul_hi(index, multiplier) + index) >> shift;
}

FUNCTION float texel_lane(float4 texel, uint lane) {
  return lane < 2u ? (lane == 0u ? texel.x : texel.y) : (lane == 2u ? texel.z : texel.w);
}
