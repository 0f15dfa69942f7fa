// The right operand of the kernels that do without matrix units.

// Four columns from `column`, a multiple of 4, at depth k. Zeros past either end.
FUNCTION float4 fetch_weights(CONTEXT uint batch, uint k, uint column) {
  if (k >= DEPTH) return FLOAT4(0.0f);
#if HALF_WEIGHTS
  if (column >= COLUMNS) return FLOAT4(0.0f);
  uint2 words = read_word2(b, 2u + (batch * DEPTH + k) * ((COLUMNS + 3u) / 4u) + column / 4u);
  float2 low = unpack_half2(words.x);
  float2 high = unpack_half2(words.y);
  return FLOAT4(low.x, low.y, high.x, high.y);
#elif b_VECTOR_2
  return VECTOR_QUAD(b, 2, b_offset_0(batch) + b_offset_1(k), column, COLUMNS);
#else
  uint start = b_offset_0(batch) + b_offset_1(k);
  return SCALAR_QUAD(b, 2, start, column, COLUMNS);
#endif
}

#if HALF_WEIGHTS
#define UNSCALED(sums) ((sums) * as_float(read_word(b, 0)))
#else
#define UNSCALED(sums) (sums)
#endif

// Adds four steps of the depth to four columns' sums.
FUNCTION float4 add_products(float4 sums, float4 values, float4 first, float4 second, float4 third, float4 fourth) {
  sums = fma(FLOAT4(values.x), first, sums);
  sums = fma(FLOAT4(values.y), second, sums);
  sums = fma(FLOAT4(values.z), third, sums);
  return fma(FLOAT4(values.w), fourth, sums);
}
