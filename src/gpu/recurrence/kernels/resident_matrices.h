// resident.kernel's products on matrix units.
//
// The workgroup's gate rows, [unit][gate], are BLOCKS blocks of WEIGHT_TILES matrices. Subgroups are [part][block],
// and a part has every SPLIT-th tile of the depth: INPUT_RUN of the input, then HIDDEN_RUN of h. The first INPUT_KEPT
// and HIDDEN_KEPT stay in registers. After FIRST_WEIGHT, `weights` holds a matrix for each
// [cell][workgroup][subgroup][depth tile][weight tile][plane].
//
// A line of `inputs` or `hidden` is [depth tile][plane] in halves, and one vector against bank conflicts. `partial`
// gets the gate rows for each [part][line], and again for a GRU's input, whose candidate is summed apart.

#define TILE_VECTORS (PLANES * DEPTH_VECTORS)
#define INPUT_LINE (INPUT_RUN * SPLIT * TILE_VECTORS + 1)
#define HIDDEN_LINE (HIDDEN_RUN * SPLIT * TILE_VECTORS + 1)
#define VALUE_TILES ((ROWS + MATRIX_COLUMNS - 1) / MATRIX_COLUMNS)
#define LINES (VALUE_TILES * MATRIX_COLUMNS)
#define ITEM_QUADS 2
#define PARTIAL_LINE (BLOCKS * WEIGHT_TILES * MATRIX_ROWS + 4)
#define PARTIAL_FLOATS (SPLIT * LINES * PARTIAL_LINE)
#define PARTIAL_AT(line, own_unit) ((line) * (PARTIAL_LINE / PARTIAL_UNIT) + (own_unit) * (GATES / PARTIAL_UNIT))
// Positions count whole units where those are vectors, so that the compiler sees their alignment.
#define PARTIAL_UNIT (IS_LSTM ? 4 : 1)
#define STEP_MATRICES (WEIGHT_TILES * PLANES)
#define MATRIX_VECTORS (MATRIX_ROWS * DEPTH_VECTORS)
#define SUMS_INPUT_APART (IS_GRU && HAS_INPUT_PRODUCT)

#define read_matrix(matrix, tile, i) \
  matrix_read_weights(matrix, weights, own_weights + ((tile) * STEP_MATRICES + (i)) * MATRIX_VECTORS, DEPTH_VECTORS)

#define LOAD_WEIGHTS()                                                                                  \
  uint part = subgroup_id / BLOCKS;                                                                     \
  uint own_partial = part * LINES * PARTIAL_LINE + subgroup_id % BLOCKS * (WEIGHT_TILES * MATRIX_ROWS); \
  uint own_weights = FIRST_WEIGHT + ((CELL * GROUPS + group_x) * (SPLIT * BLOCKS) + subgroup_id) *      \
                                        ((INPUT_RUN + HIDDEN_RUN) * STEP_MATRICES * MATRIX_VECTORS);    \
  weight_matrix kept[(INPUT_KEPT + HIDDEN_KEPT) * STEP_MATRICES + 1];                                   \
  UNROLL for (uint i = 0u; i < (INPUT_KEPT + HIDDEN_KEPT) * STEP_MATRICES; ++i) {                       \
    uint tile = i / STEP_MATRICES;                                                                      \
    read_matrix(kept[i], tile < INPUT_KEPT ? tile : tile - INPUT_KEPT + INPUT_RUN, i % STEP_MATRICES);  \
  }                                                                                                     \
  float largest = 0.0f;

#define CLEAR_SUMS()                            \
  sum_matrix sums[VALUE_TILES * STEP_MATRICES]; \
  RESET_SUMS()
#define RESET_SUMS() UNROLL for (uint i = 0u; i < VALUE_TILES * STEP_MATRICES; ++i) matrix_clear(sums[i]);

#define MULTIPLY_TILE(matrices, from, array, stride, tile)                                                       \
  UNROLL for (uint v = 0u; v < VALUE_TILES; ++v) {                                                               \
    value_matrix values[PLANES];                                                                                 \
    UNROLL for (uint p = 0u; p < PLANES; ++p) {                                                                  \
      uint along = (tile) * (SPLIT * TILE_VECTORS) + p * DEPTH_VECTORS;                                          \
      matrix_load_values(values[p], array, part * TILE_VECTORS + (v * MATRIX_COLUMNS * stride + along), stride); \
    }                                                                                                            \
    UNROLL for (uint w = 0u; w < STEP_MATRICES; w += PLANES) {                                                   \
      MULTIPLY_PLANES(sums, v * STEP_MATRICES + w, matrices, (from) + w, values, 0)                              \
    }                                                                                                            \
  }

#define MULTIPLY_RUN(array, stride, first_kept, kept_count, first_tile, run)                                 \
  UNROLL for (uint k = 0u; k < kept_count; ++k) {                                                            \
    MULTIPLY_TILE(kept, (first_kept + k) * STEP_MATRICES, array, stride, k)                                  \
  }                                                                                                          \
  NO_UNROLL for (uint position = kept_count; position < run; position += STREAMED) {                         \
    uint k = STREAMED_AT(position, kept_count, run);                                                         \
    weight_matrix streamed[STREAMED * STEP_MATRICES];                                                        \
    UNROLL for (uint i = 0u; i < STREAMED * STEP_MATRICES; ++i) read_matrix(streamed[i], first_tile + k, i); \
    UNROLL for (uint i = 0u; i < STREAMED; ++i) {                                                            \
      MULTIPLY_TILE(streamed, i * STEP_MATRICES, array, stride, k + i)                                       \
    }                                                                                                        \
  }

#define DEPOSIT_SUMS(start)                                                                      \
  UNROLL for (uint i = 0u; i < VALUE_TILES * WEIGHT_TILES; ++i) {                                \
    JOIN_PLANES(sums, i * PLANES)                                                                \
    uint at = i / WEIGHT_TILES * MATRIX_COLUMNS * PARTIAL_LINE + i % WEIGHT_TILES * MATRIX_ROWS; \
    matrix_store_sums(sums[i * PLANES], partial, own_partial + ((start) + at), PARTIAL_LINE);    \
  }

#define MULTIPLY_INPUT() MULTIPLY_RUN(inputs, INPUT_LINE, 0u, INPUT_KEPT, 0u, INPUT_RUN)
#define END_INPUT()              \
  if (SUMS_INPUT_APART) {        \
    DEPOSIT_SUMS(PARTIAL_FLOATS) \
    RESET_SUMS()                 \
  }
#define MULTIPLY_HIDDEN()                                                           \
  MULTIPLY_RUN(hidden, HIDDEN_LINE, INPUT_KEPT, HIDDEN_KEPT, INPUT_RUN, HIDDEN_RUN) \
  DEPOSIT_SUMS(0u)

#define gate_sum(at, i) partial[PARTIAL_UNIT * (at) + (i)]
#define three_sums(at, i) gate_sum(at, i), gate_sum(at, (i) + 1u), gate_sum(at, (i) + 2u)
#if IS_LSTM
#define part_sums(at, i) FLOAT4(three_sums(at, i), gate_sum(at, (i) + 3u))
#elif IS_RNN
#define part_sums(at, i) FLOAT4(gate_sum(at, i), 0.0f, 0.0f, 0.0f)
#elif SUMS_INPUT_APART
#define part_sums(at, i)                                                                             \
  FLOAT4(gate_sum(at, i) + gate_sum(at, (i) + PARTIAL_FLOATS),                                       \
         gate_sum(at, (i) + 1u) + gate_sum(at, (i) + (PARTIAL_FLOATS + 1u)), gate_sum(at, (i) + 2u), \
         gate_sum(at, (i) + (PARTIAL_FLOATS + 2u)))
#else
#define part_sums(at, i) FLOAT4(three_sums(at, i), 0.0f)
#endif

#define GATHER_SUMS(total, at, known)                                                          \
  float4 total = part_sums(at, 0u);                                                            \
  UNROLL for (uint s = 1u; s < SPLIT; ++s) total += part_sums(at, s * (LINES * PARTIAL_LINE)); \
  total = fma(total, FLOAT4(peepholes.w), known);

#define high_vector(first, second) \
  UINT4(pack_half2(first.xy), pack_half2(first.zw), pack_half2(second.xy), pack_half2(second.zw))
#define low_vector(first, second, high)                                                            \
  UINT4(low_halves(first.xy, high.x), low_halves(first.zw, high.y), low_halves(second.xy, high.z), \
        low_halves(second.zw, high.w))

// Stages eight floats: coming[from] and the next.
#define STAGE_ITEM(array, line_start, item, coming, from)                                   \
  {                                                                                         \
    float4 first = as_float4(coming[from]);                                                 \
    float4 second = as_float4(coming[(from) + 1u]);                                         \
    largest = largest_magnitude(largest_magnitude(largest, first), second);                 \
    uint at = (line_start) + (PLANES == 1 ? (item) : 2u * (item) - (item) % DEPTH_VECTORS); \
    uint4 high = high_vector(first, second);                                                \
    array[at] = high;                                                                       \
    if (PLANES == 2) array[at + DEPTH_VECTORS] = low_vector(first, second, high);           \
  }

// Of two neighbouring units, the even one passes their high halves round and the odd one their low halves.
#define PASSES_WORD(unit) (PLANES == 2 || (unit) % 2u == 0u)
#define PASSED_POSITION(unit) \
  ((unit) / MATRIX_DEPTH * (4u * TILE_VECTORS) + (unit) % MATRIX_DEPTH / 2u + (unit) % 2u * (MATRIX_DEPTH / 2u))

// The low halves make up for the tag in the high ones.
FUNCTION uint pair_word(CONTEXT float own, float other, uint tag) {
  bool is_odd = PLANES == 2 && local_id % 2u == 1u;
  float2 pair = is_odd ? FLOAT2(other, own) : FLOAT2(own, other);
  uint high = tagged(pack_half2(pair), tag);
  return is_odd ? tagged(low_halves(pair, high), tag) : high;
}
#define PASSED_WORD(value, tag) \
  (largest = max(largest, fabs(value)), pair_word(PASS value, shuffle_xor(value, 1u), tag))

#define CHECK_RANGE() \
  if (largest > LARGEST_HALF_OPERAND) report_failure(FAILURE_OUT_OF_RANGE, 0, 0u);
