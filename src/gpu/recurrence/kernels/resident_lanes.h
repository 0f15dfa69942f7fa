// resident.kernel's products in fp32. Vectors hold four floats. Threads are [part of SPLIT][unit][lane], and
// `partial` gets a unit's sums for each [part][row][unit].

#define INPUT_LINE (INPUT_RUN * SLICES)
#define HIDDEN_LINE (HIDDEN_RUN * SLICES)
#define LINES ROWS
#define SPLIT (SLICES / LANES)

#define LOAD_WEIGHTS()                                                                \
  uint part = min(local_id / (UNITS * LANES), SPLIT - 1u);                            \
  uint slice = part * LANES + local_id % LANES;                                       \
  LOAD_LANE_WEIGHTS(min(local_id, WEIGHT_THREADS - 1u))                               \
  float4 sums[ROWS];

#define CLEAR_SUMS() UNROLL for (uint r = 0u; r < ROWS; ++r) sums[r] = FLOAT4(0.0f);
#define MULTIPLY_INPUT() MULTIPLY_LANE_INPUT(sums, ROWS, inputs, slice, INPUT_LINE)
#define MULTIPLY_HIDDEN()                                                                       \
  MULTIPLY_LANE_HIDDEN(sums, ROWS, hidden, slice, HIDDEN_LINE)                                  \
  UNROLL for (uint r = 0u; r < ROWS; ++r) {                                                     \
    ADD_LANES(sums[r], HAS_INPUT_PRODUCT)                                                                          \
  }                                                                                             \
  if (local_id % LANES == 0u && local_id < WEIGHT_THREADS) {                                    \
    UNROLL for (uint r = 0u; r < ROWS; ++r) {                                                   \
      partial[(part * ROWS + r) * UNITS + local_id / LANES % UNITS] = as_uint4(sums[r]);        \
    }                                                                                           \
  }

#define GATHER_SUMS(total, line, place)                                                                   \
  float4 total = as_float4(partial[(line) * UNITS + (place)]);                                            \
  UNROLL for (uint s = 1u; s < SPLIT; ++s) total += as_float4(partial[(s * ROWS + (line)) * UNITS + (place)]);

#define STORE_QUAD(array, start, quad, values) array[(start) + (quad)] = as_uint4(values);

// Runs `action` with each `word` of h that this thread passes round, and its `position` in the line.
#define FOR_PASSED_WORDS(value, unit, passes, action) \
  if (passes) {                                       \
    uint position = unit;                             \
    uint word = as_uint(value);                       \
    action;                                           \
  }

#define CHECK_RANGE()
