// The end of a stepwise beat that works out the gates. `parameters` has two vectors a unit: biases and peepholes.

FUNCTION void emit_sums(CONTEXT uint batch, uint row, uint column, float4 sums) {
  uint unit = column / 4u;
  if (unit == 0u) check_length(PASS row);
  uint length = row_length(PASS row);
  bool running = HAS_LENGTHS == 0 || step_time < length;
  sums += as_float4(read_word4(parameters, 2u * unit));
#if PROJECTED
  sums += projected_sums(PASS row, unit);
#endif
  float2 state = FLOAT2(first_h_load(0u, row, unit), first_c_load(0u, row, unit));
  float4 advanced = advance_unit(sums, state, as_float4(read_word4(parameters, 2u * unit + 1u)), PHASE, running);
  last_h_store(0u, row, unit, closing_state(PASS advanced.z, length));
  last_c_store(0u, row, unit, closing_state(PASS advanced.y, length));
  y_store(0u, row, unit, running ? advanced.z : 0.0f);
}
