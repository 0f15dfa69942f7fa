// Operands of the matrix units. With PLANES 1 a value is one fp16 number. With PLANES 2 it is the sum of a high half
// and a low half, and three products (all but low times low) are nearly as accurate as fp32.

#define DEPTH_VECTORS (MATRIX_DEPTH / 8)
// Low halves are stored this much larger, so that they are not subnormal.
#define LOW_SCALE 2048.0f
// A kernel that meets a larger value reports it, and the call runs again without matrix units.
#define LARGEST_HALF_OPERAND 32000.0f
#define CHECK_RANGE()                                                              \
  if (largest > LARGEST_HALF_OPERAND) report_failure(FAILURE_OUT_OF_RANGE, 0, 0u);

// A compiler that sees a pair unpacked from its own packing takes the rounding to be exact, and the rest to be zero.
#define low_halves(pair, high) pack_half2(((pair) - unpack_half2((high) ^ opaque_zero)) * LOW_SCALE)
#define high_halves(quad) UINT2(pack_half2(quad.xy), pack_half2(quad.zw))
#define low_quad(quad, high) UINT2(low_halves(quad.xy, high.x), low_halves(quad.zw, high.y))

FUNCTION float largest_magnitude(float so_far, float4 values) {
  return max(max(so_far, max(fabs(values.x), fabs(values.y))), max(fabs(values.z), fabs(values.w)));
}

// `sums` has PLANES accumulators from `s` on, and `weights` and `values` have PLANES matrices from `w` and `v` on.
// The small products are summed apart, since matrix units truncate what they add to a large sum.
#if PLANES == 1
#define MULTIPLY_PLANES(sums, s, weights, w, values, v) matrix_multiply_add(sums[s], weights[w], values[v]);
#define JOIN_PLANES(sums, s)
#else
#define MULTIPLY_PLANES(sums, s, weights, w, values, v)            \
  matrix_multiply_add(sums[(s) + 1], weights[(w) + 1], values[v]); \
  matrix_multiply_add(sums[s], weights[w], values[v]);             \
  matrix_multiply_add(sums[(s) + 1], weights[w], values[(v) + 1]);
#define JOIN_PLANES(sums, s) matrix_add_scaled(sums[s], sums[(s) + 1], 1.0f / LOW_SCALE);
#endif
