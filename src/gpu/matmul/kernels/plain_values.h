// The left operand of an ordinary product: loader a [batch, row, depth].
//
// Every product kernel gets its left operand from fetch_values and hands its sums to emit_sums, so that other files
// can put other ends round the same kernels.

// Four values along the depth from k, a multiple of 4. Zeros past the end.
FUNCTION float4 fetch_values(CONTEXT uint batch, uint row, uint k) {
  uint start = a_offset_0(batch) + a_offset_1(row);
#if a_VECTOR_2
  return VECTOR_QUAD(a, 2, start, k, DEPTH);
#else
  return SCALAR_QUAD(a, 2, start, k, DEPTH);
#endif
}
