// The end of the product that projects an LSTM's output. `parameters` has the biases.

FUNCTION void emit_sums(CONTEXT uint batch, uint row, uint column, float4 sums) {
  uint length = row_length(PASS row);
  bool running = HAS_LENGTHS == 0 || step_time < length;
  sums += as_float4(read_word4(parameters, column / 4u));
  for (uint i = column; i < min(column + 4u, TO_UINT(COLUMNS)); ++i) {
    float h = running ? clipped(texel_lane(sums, i % 4u), PROJECTION_CLIP) : first_h_load(0u, row, i);
    last_h_store(0u, row, i, closing_state(PASS h, length));
    y_store(0u, row, i, running ? h : 0.0f);
  }
}
