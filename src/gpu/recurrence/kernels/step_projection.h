// The end of the product that projects an LSTM's output. `parameters` has each direction's biases, in whole vectors.

FUNCTION void emit_sums(CONTEXT uint batch, uint row, uint column, float4 sums) {
  uint direction = OWN_DIRECTION(batch);
  uint length = row_length(PASS row);
  bool running = IS_RUNNING(direction, length);
  sums += as_float4(read_word4(parameters, direction * ((COLUMNS + 3u) / 4u) + column / 4u));
  for (uint i = column; i < min(column + 4u, TO_UINT(COLUMNS)); ++i) {
    float h = running ? clipped(texel_lane(sums, i % 4u), PROJECTION_CLIP) : first_h_load(direction, row, i);
    last_h_store(direction, row, i, closing_state(PASS h, length));
    y_store(direction, row, i, running ? h : 0.0f);
  }
}
