// Makes a product kernel run one beat of a cell (see matmul/kernels/plain_values.h). The left operand is x, padded
// to INPUT_DEPTH, and then v, the vector passed round. Each unit has four columns, which are its sums.

FUNCTION float4 fetch_values(CONTEXT uint batch, uint row, uint k) {
#if INPUT_DEPTH > 0
  if (k < INPUT_DEPTH) {
#if x_VECTOR_1
    return VECTOR_QUAD(x, 1, x_offset_0(row), k, INPUT);
#else
    return SCALAR_QUAD(x, 1, x_offset_0(row), k, INPUT);
#endif
  }
#endif
#if v_VECTOR_1
  return VECTOR_QUAD(v, 1, v_offset_0(row), k - INPUT_DEPTH, DEPTH - INPUT_DEPTH);
#else
  return SCALAR_QUAD(v, 1, v_offset_0(row), k - INPUT_DEPTH, DEPTH - INPUT_DEPTH);
#endif
}
