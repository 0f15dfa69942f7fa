// The end of a stepwise beat that works out the gates. `parameters` has two vectors for each [direction][unit]: biases
// and peepholes. It comes in parts too, so that a kernel can ask for what is known before it has the sums.

#define ENDS_IN_GATES
#define unit_parameters(batch, unit, i)                                                  \
  as_float4(read_word4(parameters, 2u * (OWN_DIRECTION(batch) * HIDDEN + (unit)) + (i)))

FUNCTION float4 known_biases(CONTEXT uint batch, uint unit) { return unit_parameters(batch, unit, 0u); }

FUNCTION float4 known_input(CONTEXT uint batch, uint row, uint unit) {
#if PROJECTED
  uint direction = OWN_DIRECTION(batch);
  uint time = direction * chunk_steps + place_in_time(direction, chunk_step, chunk_steps);
  return projected_sums(PASS time * batch_rows + row, unit);
#else
  return FLOAT4(-0.0f);
#endif
}

FUNCTION float2 known_state(CONTEXT uint batch, uint row, uint unit) {
  return FLOAT2(first_h_load(OWN_DIRECTION(batch), row, unit), first_c_load(OWN_DIRECTION(batch), row, unit));
}

FUNCTION float4 step_unit(CONTEXT uint batch, uint row, uint unit, float4 sums, float2 state) {
  bool running = IS_RUNNING(OWN_DIRECTION(batch), row_length(PASS row));
  return advance_unit(sums, state, unit_parameters(batch, unit, 1u), PHASE, running);
}

FUNCTION void store_unit(CONTEXT uint batch, uint row, uint unit, float4 advanced) {
  if (unit == 0u) check_length(PASS row);
  uint direction = OWN_DIRECTION(batch);
  uint length = row_length(PASS row);
  last_h_store(direction, row, unit, closing_state(PASS advanced.z, length));
  last_c_store(direction, row, unit, closing_state(PASS advanced.y, length));
  y_store(direction, row, unit, IS_RUNNING(direction, length) ? advanced.z : 0.0f);
}

FUNCTION void emit_sums(CONTEXT uint batch, uint row, uint column, float4 sums) {
  uint unit = column / 4u;
  sums += known_biases(PASS batch, unit) + known_input(PASS batch, row, unit);
  store_unit(PASS batch, row, unit, step_unit(PASS batch, row, unit, sums, known_state(PASS batch, row, unit)));
}

// Puts h among the next step's packed values, a word for two units. Neighbouring threads have neighbouring units, and
// all call this together.
#if PASSES_HALVES
#define PASS_UNIT(batch, row, unit, h, is_real)                                                  \
  float own_h = is_real ? (h) : 0.0f;                                                            \
  float2 pair = FLOAT2(own_h, shuffle_xor(own_h, 1u));                                           \
  largest = max(largest, fabs(own_h));                                                           \
  if (is_real && (unit) % 2u == 0u && chunk_step + 1u < chunk_steps) {                           \
    uint at = PACKED_WORD(first_packed_batch + DIRECTIONS + (batch), row, INPUT_DEPTH + (unit)); \
    uint high = pack_half2(pair);                                                                \
    write_word(packed, at, high);                                                                \
    if (PLANES == 2) write_word(packed, at + PLANE_WORDS, low_halves(pair, high));               \
  }
#else
#define PASS_UNIT(batch, row, unit, h, is_real)
#endif
