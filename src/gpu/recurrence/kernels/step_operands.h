// Makes a product kernel run one beat of a cell (see matmul/kernels/plain_values.h). The left operand is x, padded
// to INPUT_DEPTH, and then v, the vector passed round. Each unit has four columns, which are its sums.
//
// The batch is [later step][direction]. Only packing goes past the first step, and finds zeros for v there.

FUNCTION float4 fetch_values(CONTEXT uint batch, uint row, uint k) {
  uint direction = OWN_DIRECTION(batch);
#ifdef IS_PACKING
  uint later = batch / DIRECTIONS;
#else
  uint later = 0u;
#endif
#if INPUT_DEPTH > 0
  if (k < INPUT_DEPTH) {
    uint time = place_in_time(direction, chunk_step + later, chunk_steps);
    uint start = x_offset_0(direction) + x_offset_1(time) + x_offset_2(row);
#if x_VECTOR_3
    return VECTOR_QUAD(x, 3, start, k, INPUT);
#else
    return SCALAR_QUAD(x, 3, start, k, INPUT);
#endif
  }
#endif
  if (later > 0u) return FLOAT4(0.0f);
#if v_VECTOR
  return PICKED_VECTOR_QUAD(v, direction, row, k - INPUT_DEPTH, DEPTH - INPUT_DEPTH);
#else
  return PICKED_SCALAR_QUAD(v, direction, row, k - INPUT_DEPTH, DEPTH - INPUT_DEPTH);
#endif
}
