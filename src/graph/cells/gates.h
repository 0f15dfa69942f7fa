// What each cell does with its gates' sums, compiled as C++, GLSL and OpenCL C.
//
// Beyond what activations.h needs, the includer supplies the Cell's settings: gate_activation(x),
// candidate_activation(x), state_activation(x), gate_clip, cell_clip, and coupling as an int.

CELL_FUNCTION real clipped(real x, float limit) { return limit > 0.0f ? bounded(x, -limit, limit) : x; }
CELL_FUNCTION real gate_value(real sum) { return gate_activation(clipped(sum, gate_clip)); }
CELL_FUNCTION real candidate_value(real sum) { return candidate_activation(clipped(sum, gate_clip)); }

// The new cell state.
CELL_FUNCTION real lstm_state(real input_sum, real forget_sum, real candidate_sum, real state) {
  real admitted = gate_value(input_sum);
  real kept = gate_value(forget_sum);
  if (coupling == 1) kept = splat(1.0f) - admitted;
  if (coupling == 2) admitted = splat(1.0f) - kept;
  return clipped(kept * state + admitted * candidate_value(candidate_sum), cell_clip);
}

CELL_FUNCTION real lstm_output(real output_sum, real new_state) {
  return gate_value(output_sum) * state_activation(new_state);
}

// `candidate_sum` has the reset gate applied, in either form.
CELL_FUNCTION real gru_output(real update_sum, real candidate_sum, real previous) {
  real candidate = candidate_value(candidate_sum);
  return candidate + gate_value(update_sum) * (previous - candidate);
}
