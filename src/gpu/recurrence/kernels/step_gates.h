// The end of a stepwise beat that works out the gates. `parameters` has two vectors a unit: biases and peepholes.
// It comes in parts too, so that a kernel can ask for what is known before it has the sums.

#define ENDS_IN_GATES

FUNCTION float4 known_biases(CONTEXT uint unit) { return as_float4(read_word4(parameters, 2u * unit)); }

FUNCTION float4 known_input(CONTEXT uint row, uint unit) {
#if PROJECTED
  return projected_sums(PASS row, unit);
#else
  return FLOAT4(-0.0f);
#endif
}

FUNCTION float2 known_state(CONTEXT uint row, uint unit) {
  return FLOAT2(first_h_load(0u, row, unit), first_c_load(0u, row, unit));
}

FUNCTION bool is_running(CONTEXT uint length) { return HAS_LENGTHS == 0 || step_time < length; }

FUNCTION float4 step_unit(CONTEXT uint row, uint unit, float4 sums, float2 state) {
  float4 peepholes = as_float4(read_word4(parameters, 2u * unit + 1u));
  return advance_unit(sums, state, peepholes, PHASE, is_running(PASS row_length(PASS row)));
}

FUNCTION void store_unit(CONTEXT uint row, uint unit, float4 advanced) {
  if (unit == 0u) check_length(PASS row);
  uint length = row_length(PASS row);
  last_h_store(0u, row, unit, closing_state(PASS advanced.z, length));
  last_c_store(0u, row, unit, closing_state(PASS advanced.y, length));
  y_store(0u, row, unit, is_running(PASS length) ? advanced.z : 0.0f);
}

FUNCTION void emit_sums(CONTEXT uint batch, uint row, uint column, float4 sums) {
  uint unit = column / 4u;
  sums += known_biases(PASS unit) + known_input(PASS row, unit);
  store_unit(PASS row, unit, step_unit(PASS row, unit, sums, known_state(PASS row, unit)));
}
