// One unit's step, for every strategy.
//
// A unit's sums are a float4. LSTM: input, forget, candidate, output. GRU: update, reset, the candidate's recurrent
// part, the candidate's input part. RNN: the candidate alone. Its state is a float2 of h and c.
//
// A step is PHASES beats, each a product with a vector that the units pass round. That vector is h, except that a
// GRU that resets first passes reset * h after its first beat, and keeps the update gate's sum in c meanwhile.

#define IS_RNN (CELL_KIND == 0)
#define IS_LSTM (CELL_KIND == 1)
#define IS_GRU (CELL_KIND >= 2)
#define GATES (IS_RNN ? 1 : IS_LSTM ? 4 : 3)
#define PHASES (1 + CELL_KIND / 3)

// Gives the new h and c, and in z what to pass round. A row that is not `running` keeps its state.
FUNCTION float4 advance_unit(float4 sums, float2 state, float4 peepholes, uint phase, bool running) {
  float h = state.x;
  float c = state.y;
#if IS_RNN
  h = candidate_value(sums.x);
#elif IS_LSTM && HAS_PEEPHOLES
  c = lstm_state(fma(peepholes.x, c, sums.x), fma(peepholes.y, c, sums.y), sums.z, c);
  h = lstm_output(fma(peepholes.z, c, sums.w), c);
#elif IS_LSTM
  c = lstm_state(sums.x, sums.y, sums.z, c);
  h = lstm_output(sums.w, c);
#elif PHASES == 1
  h = gru_output(sums.x, fma(gate_value(sums.y), sums.z, sums.w), h);
#else
  if (phase == 0u) return FLOAT4(h, sums.x, gate_value(sums.y) * h, 0.0f);
  h = gru_output(c, sums.z + sums.w, h);
#endif
  return running ? FLOAT4(h, c, h, 0.0f) : FLOAT4(state.x, state.y, state.x, 0.0f);
}

#if PROJECTED
// The input's share of a unit's sums, from a product made beforehand. `row` counts the rows of that product.
FUNCTION float4 projected_sums(CONTEXT uint row, uint unit) {
  uint at = projected_offset_0(row) + unit * GATES;
#if IS_RNN
  return FLOAT4(projected_load(at), 0.0f, 0.0f, 0.0f);
#elif IS_LSTM
  return projected_load4(at);
#else
  return FLOAT4(projected_load(at), projected_load(at + 1u), 0.0f, projected_load(at + 2u));
#endif
}
#endif

// How many steps a row runs. A bad length counts as none.
FUNCTION uint row_length(CONTEXT uint row) {
#if HAS_LENGTHS
  uint count = TO_UINT(lengths_load(lengths_offset_0(row)));
  return count > total_steps ? 0u : count;
#else
  return total_steps;
#endif
}

FUNCTION void check_length(CONTEXT uint row) {
#if HAS_LENGTHS
  int count = lengths_load(lengths_offset_0(row));
  if (TO_UINT(count) > total_steps) report_failure(FAILURE_BAD_LENGTH, count, row_origin + row);
#endif
}

// What a row's state becomes when the launch ends.
FUNCTION float closing_state(CONTEXT float state, uint length) {
  return HAS_LENGTHS != 0 && clears_idle_rows != 0u && length == 0u ? 0.0f : state;
}
