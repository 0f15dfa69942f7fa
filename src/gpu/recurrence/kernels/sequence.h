// What the kernels that run a whole sequence share: which cell, rows and steps a workgroup has, and where they lie.
//
// A launch runs steps [first_step, first_step + chunk_steps) of DIRECTIONS cells side by side, or of LAYERS cells
// as a wavefront. group_z is the cell and group_y the group of rows. A reverse cell's step s is time
// total_steps - 1 - s in every row, and a row holds its state while the time is past its length.

#define CELL (LAYERS * DIRECTIONS > 1 ? group_z : 0u)
#define LAYER (LAYERS > 1 ? CELL : 0u)
#define DIRECTION (DIRECTIONS > 1 ? CELL : 0u)
#define IS_REVERSED ((TO_UINT(REVERSED_CELLS) >> DIRECTION & 1u) != 0u)
// The first layer's input may be projected beforehand. Later layers multiply theirs as it arrives.
#define MULTIPLIES_INPUT (LAYER > 0u || PROJECTED == 0)
#define HAS_INPUT_PRODUCT (LAYERS > 1 || PROJECTED == 0)
#define WRITES_Y (HAS_Y != 0 && LAYER == LAYERS - 1u)

// `step` counts from the launch's first.
FUNCTION uint time_of(CONTEXT uint step) {
  return IS_REVERSED ? total_steps - 1u - first_step - step : first_step + step;
}

// The launch's steps [x, y) outside which none of these rows runs. x is always one of its steps.
FUNCTION uint2 busy_steps(CONTEXT uint first_row, uint rows) {
#if HAS_LENGTHS
  uint longest = 0u;
  for (uint row = first_row; row < first_row + rows; ++row) longest = max(longest, row_length(PASS row));
  for (uint row = local_id; row < rows; row += THREADS) check_length(PASS first_row + row);
  uint edge = IS_REVERSED ? total_steps - longest : longest;
  edge = min(max(edge, first_step) - first_step, chunk_steps);
  if (!IS_REVERSED) return UINT2(0u, edge);
  return edge < chunk_steps ? UINT2(edge, chunk_steps) : UINT2(0u);
#else
  return UINT2(0u, chunk_steps);
#endif
}

FUNCTION void store_output(CONTEXT uint step, uint row, uint unit, float value) {
#if HAS_Y
  y_store(time_of(PASS step) - time_origin, row, DIRECTION, unit, value);
#endif
}

FUNCTION void clear_idle_outputs(CONTEXT uint2 busy, uint row, uint unit) {
#if HAS_LENGTHS
  if (!WRITES_Y) return;
  for (uint step = 0u; step < busy.x; ++step) store_output(PASS step, row, unit, 0.0f);
  for (uint step = busy.y; step < chunk_steps; ++step) store_output(PASS step, row, unit, 0.0f);
#endif
}

// Runs `action` with CELL as the constant `cell`. Loads that each chose their cell would wait for each other.
#define IN_OWN_CELL(action)                                         \
  UNROLL for (uint cell = 0u; cell < LAYERS * DIRECTIONS; ++cell) { \
    if (cell == CELL) {                                             \
      action;                                                       \
    }                                                               \
  }

FUNCTION float2 opening_state(CONTEXT uint cell, uint row, uint unit) {
  return FLOAT2(first_h_load(cell, row, unit), first_c_load(cell, row, unit));
}

FUNCTION float4 opening_quad(CONTEXT uint cell, uint row, uint quad) {
#if first_h_VECTOR
  return PICKED_VECTOR_QUAD(first_h, cell, row, 4u * quad, HIDDEN);
#else
  return PICKED_SCALAR_QUAD(first_h, cell, row, 4u * quad, HIDDEN);
#endif
}

FUNCTION void store_state(CONTEXT uint row, uint unit, float2 state) {
  uint length = row_length(PASS row);
  last_h_store(CELL, row, unit, closing_state(PASS state.x, length));
  last_c_store(CELL, row, unit, closing_state(PASS state.y, length));
}

#if PROJECTED
// The projection holds the launch's times in rising order for each direction.
FUNCTION uint projected_row(CONTEXT uint step, uint row) {
  return (DIRECTION * chunk_steps + (IS_REVERSED ? chunk_steps - 1u - step : step)) * batch_rows + row;
}

FUNCTION float4 fetch_projected(CONTEXT uint step, uint row, uint unit) {
  return projected_sums(PASS projected_row(PASS step, row), unit);
}

// Float i of the workgroup's own units.
FUNCTION float touch_input(CONTEXT uint step, uint row, uint i) {
  uint column = min(group_x * (UNITS * GATES) + i, HIDDEN * GATES - 1u);
  return projected_load(projected_offset_0(projected_row(PASS step, row)) + column);
}
#else
FUNCTION uint input_start(CONTEXT uint step, uint row) {
  return x_offset_0(time_of(PASS step) - time_origin) + x_offset_1(row);
}

FUNCTION float touch_input(CONTEXT uint step, uint row, uint i) {
  return x_load(input_start(PASS step, row) + x_offset_2(i));
}

FUNCTION float4 fetch_input(CONTEXT uint start, uint quad) {
#if x_VECTOR_2
  return VECTOR_QUAD(x, 2, start, 4u * quad, INPUT);
#else
  return SCALAR_QUAD(x, 2, start, 4u * quad, INPUT);
#endif
}
#endif

// `weights` starts with two vectors for each of a cell's PADDED_UNITS: its biases, then its three peepholes and the
// scale of the cell's packed weights.
#define FIRST_WEIGHT (2 * LAYERS * DIRECTIONS * PADDED_UNITS)
#define unit_biases(unit) as_float4(read_word4(weights, 2u * (CELL * PADDED_UNITS + (unit))))
#define unit_peepholes(unit) as_float4(read_word4(weights, 2u * (CELL * PADDED_UNITS + (unit)) + 1u))

// Weights that overflow the cache are read forwards and backwards in turn, so a turn starts with those still there.
#define STREAMED_AT(position, kept_count, run)                                               \
  (ALTERNATES != 0 && backwards ? (run) + (kept_count) - STREAMED - (position) : (position))

// Puts the exchange's tag, 0 or 1, into bit 0.
#define KEEPS_LOW_BIT 2u
FUNCTION uint tagged(uint word, uint tag) { return tag == KEEPS_LOW_BIT ? word : (word & ~1u) | tag; }

#define CLEAR_VECTORS(array, count) UNROLL for (uint v = 0u; v < count; ++v) array[v] = UINT4(0u);
