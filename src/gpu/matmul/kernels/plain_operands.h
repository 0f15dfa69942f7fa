// The two ends of an ordinary product: loader a [batch, row, depth] and storer c [batch, row, column].
//
// Every product kernel gets its left operand from fetch_values and hands its sums to emit_sums, so that another
// file can put other ends round the same kernels.

// Four values along the depth from k, a multiple of 4. Zeros past the end.
FUNCTION float4 fetch_values(CONTEXT uint batch, uint row, uint k) {
  uint start = a_offset_0(batch) + a_offset_1(row);
#if a_VECTOR_2
  return VECTOR_QUAD(a, 2, start, k, DEPTH);
#else
  return SCALAR_QUAD(a, 2, start, k, DEPTH);
#endif
}

// Four sums from `column`, which is a multiple of 4 and in range.
FUNCTION void emit_sums(CONTEXT uint batch, uint row, uint column, float4 sums) {
#if WHOLE_QUADS
  c_store4(batch, row, column, sums);
#else
  c_store(batch, row, column, sums.x);
  if (column + 1u < COLUMNS) c_store(batch, row, column + 1u, sums.y);
  if (column + 2u < COLUMNS) c_store(batch, row, column + 2u, sums.z);
  if (column + 3u < COLUMNS) c_store(batch, row, column + 3u, sums.w);
#endif
}
