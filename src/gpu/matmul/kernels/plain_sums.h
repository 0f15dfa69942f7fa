// The end of an ordinary product: storer c [batch, row, column].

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
