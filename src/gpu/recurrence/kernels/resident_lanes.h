// resident.kernel's products in fp32. Vectors hold four floats. Threads are [part of SPLIT][unit][lane], and
// `partial` gets a unit's sums for each [part][line][unit].

#define INPUT_LINE (INPUT_RUN * SLICES)
#define HIDDEN_LINE (HIDDEN_RUN * SLICES)
#define LINES ROWS
#define SPLIT (SLICES / LANES)
#define ITEM_QUADS 1
#define PARTIAL_AT(line, own_unit) ((line) * UNITS + (own_unit))

#define LOAD_WEIGHTS()                                                        \
  uint part = min(local_id / (UNITS * LANES), SPLIT - 1u);                    \
  uint slice = held(part * LANES + local_id % LANES);                         \
  uint own_partial = held(PARTIAL_AT(part * ROWS, local_id / LANES % UNITS)); \
  bool deposits = local_id % LANES == 0u && local_id < WEIGHT_THREADS;        \
  LOAD_LANE_WEIGHTS(min(local_id, WEIGHT_THREADS - 1u))

#define CLEAR_SUMS()                                              \
  float4 sums[ROWS];                                              \
  UNROLL for (uint r = 0u; r < ROWS; ++r) sums[r] = FLOAT4(0.0f);
#define MULTIPLY_INPUT() MULTIPLY_LANE_INPUT(sums, ROWS, inputs, slice, INPUT_LINE)
#define END_INPUT()
#define MULTIPLY_HIDDEN()                                      \
  MULTIPLY_LANE_HIDDEN(sums, ROWS, hidden, slice, HIDDEN_LINE) \
  UNROLL for (uint r = 0u; r < ROWS; ++r) {                    \
    ADD_LANES(sums[r], HAS_INPUT_PRODUCT)                      \
  }                                                            \
  UNROLL for (uint r = 0u; r < ROWS; ++r) {                    \
    if (deposits) partial[own_partial + r * UNITS] = sums[r];  \
  }

#define GATHER_SUMS(total, at, known)                                                   \
  float4 total = known;                                                                 \
  UNROLL for (uint s = 0u; s < SPLIT; ++s) total += partial[(at) + s * (ROWS * UNITS)];

#define STAGE_ITEM(array, line_start, item, coming, from) array[(line_start) + (item)] = coming[from];

// Which word of a line a unit's thread passes round, and what it holds.
#define PASSES_WORD(unit) true
#define PASSED_POSITION(unit) (unit)
#define PASSED_WORD(value, tag) tagged(as_uint(value), tag)

#define CHECK_RANGE()
