// The end of a stepwise beat that leaves the sums for normalized_gates.kernel.

FUNCTION void emit_sums(CONTEXT uint batch, uint row, uint column, float4 sums) {
  raw_store4(batch, row, column, sums);
}
