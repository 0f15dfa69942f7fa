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
#define PARTIAL_LINE (BLOCKS * WEIGHT_TILES * MATRIX_ROWS / 4 + 1)
#define PARTIAL_VECTORS (SPLIT * LINES * PARTIAL_LINE)
#define STEP_MATRICES (WEIGHT_TILES * PLANES)
#define MATRIX_VECTORS (MATRIX_ROWS * DEPTH_VECTORS)
#define SUMS_INPUT_APART (IS_GRU && HAS_INPUT_PRODUCT)

#define read_matrix(matrix, tile, i) \
  matrix_read_weights(matrix, weights, own_weights + ((tile) * STEP_MATRICES + (i)) * MATRIX_VECTORS, DEPTH_VECTORS)

#define LOAD_WEIGHTS()                                                                                    \
  uint part = subgroup_id / BLOCKS;                                                                       \
  uint own_partial = part * LINES * PARTIAL_LINE + subgroup_id % BLOCKS * (WEIGHT_TILES * MATRIX_ROWS / 4); \
  uint own_weights = FIRST_WEIGHT + ((CELL * GROUPS + group_x) * (SPLIT * BLOCKS) + subgroup_id) *        \
                                        ((INPUT_RUN + HIDDEN_RUN) * STEP_MATRICES * MATRIX_VECTORS);      \
  weight_matrix kept[(INPUT_KEPT + HIDDEN_KEPT) * STEP_MATRICES + 1];                                     \
  UNROLL for (uint i = 0u; i < (INPUT_KEPT + HIDDEN_KEPT) * STEP_MATRICES; ++i) {                         \
    uint tile = i / STEP_MATRICES;                                                                        \
    read_matrix(kept[i], tile < INPUT_KEPT ? tile : tile - INPUT_KEPT + INPUT_RUN, i % STEP_MATRICES);    \
  }                                                                                                       \
  sum_matrix sums[VALUE_TILES * STEP_MATRICES];                                                           \
  float largest = 0.0f;

#define CLEAR_SUMS() UNROLL for (uint i = 0u; i < VALUE_TILES * STEP_MATRICES; ++i) matrix_clear(sums[i]);

#define MULTIPLY_TILE(matrices, from, array, stride, tile)                                                   \
  UNROLL for (uint v = 0u; v < VALUE_TILES; ++v) {                                                           \
    value_matrix values[PLANES];                                                                             \
    UNROLL for (uint p = 0u; p < PLANES; ++p) {                                                              \
      uint along = ((tile) * SPLIT + part) * TILE_VECTORS + p * DEPTH_VECTORS;                               \
      matrix_load_values(values[p], array, v * MATRIX_COLUMNS * stride + along, stride);                     \
    }                                                                                                        \
    UNROLL for (uint w = 0u; w < STEP_MATRICES; w += PLANES) {                                               \
      MULTIPLY_PLANES(sums, v * STEP_MATRICES + w, matrices, (from) + w, values, 0)                          \
    }                                                                                                        \
  }

#define MULTIPLY_RUN(array, stride, first_kept, kept_count, first_tile, run)                           \
  UNROLL for (uint k = 0u; k < kept_count; ++k) {                                                      \
    MULTIPLY_TILE(kept, (first_kept + k) * STEP_MATRICES, array, stride, k)                            \
  }                                                                                                    \
  NO_UNROLL for (uint k = kept_count; k < run; k += STREAMED) {                                  \
    weight_matrix streamed[STREAMED * STEP_MATRICES];                                            \
    UNROLL for (uint i = 0u; i < STREAMED * STEP_MATRICES; ++i) read_matrix(streamed[i], first_tile + k, i); \
    UNROLL for (uint i = 0u; i < STREAMED; ++i) {                                                \
      MULTIPLY_TILE(streamed, i * STEP_MATRICES, array, stride, k + i)                                 \
    }                                                                                                  \
  }

#define DEPOSIT_SUMS(start)                                                                                 \
  UNROLL for (uint i = 0u; i < VALUE_TILES * WEIGHT_TILES; ++i) {                                           \
    JOIN_PLANES(sums, i * PLANES)                                                                           \
    uint at = i / WEIGHT_TILES * MATRIX_COLUMNS * PARTIAL_LINE + i % WEIGHT_TILES * (MATRIX_ROWS / 4);      \
    matrix_store_sums(sums[i * PLANES], partial, (start) + own_partial + at, PARTIAL_LINE);                 \
  }

#define MULTIPLY_INPUT() MULTIPLY_RUN(inputs, INPUT_LINE, 0u, INPUT_KEPT, 0u, INPUT_RUN)
#define MULTIPLY_HIDDEN()                                                           \
  if (SUMS_INPUT_APART) {                                                      \
    DEPOSIT_SUMS(PARTIAL_VECTORS)                                                   \
    CLEAR_SUMS()                                                                    \
  }                                                                                 \
  MULTIPLY_RUN(hidden, HIDDEN_LINE, INPUT_KEPT, HIDDEN_KEPT, INPUT_RUN, HIDDEN_RUN) \
  DEPOSIT_SUMS(0u)

#define partial_sum(at, i) as_float(shared_word(partial, 4u * (at) + (i)))
#if IS_LSTM
#define part_sums(at, place) as_float4(partial[(at) + (place)])
#elif IS_RNN
#define part_sums(at, place) FLOAT4(partial_sum(at, place), 0.0f, 0.0f, 0.0f)
#else
#define gru_sums(at, place) \
  FLOAT4(partial_sum(at, 3u * (place)), partial_sum(at, 3u * (place) + 1u), partial_sum(at, 3u * (place) + 2u), 0.0f)
#if SUMS_INPUT_APART
#define part_sums(at, place) (gru_sums(at, place) + gru_sums((at) + PARTIAL_VECTORS, place).xywz)
#else
#define part_sums gru_sums
#endif
#endif

#define GATHER_SUMS(total, line, place)                                                                  \
  float4 total = part_sums((line) * PARTIAL_LINE, place);                                                \
  UNROLL for (uint s = 1u; s < SPLIT; ++s) total += part_sums((s * LINES + (line)) * PARTIAL_LINE, place); \
  total *= peepholes.w;

// The word of a line that holds the high halves of element k, which is even, and of the next.
#define PAIR_WORD(k) ((k) / MATRIX_DEPTH * (4u * TILE_VECTORS) + (k) % MATRIX_DEPTH / 2u)
#define LOW_WORDS (MATRIX_DEPTH / 2u)

#define STORE_QUAD(array, start, quad, values)                              \
  {                                                                         \
    float4 four = values;                                                   \
    largest = largest_magnitude(largest, four);                             \
    uint at = 4u * (start) + PAIR_WORD(4u * (quad));                        \
    uint2 high = UINT2(pack_half2(four.xy), pack_half2(four.zw));           \
    shared_word(array, at) = high.x;                                        \
    shared_word(array, at + 1u) = high.y;                                   \
    if (PLANES == 2) {                                                      \
      shared_word(array, at + LOW_WORDS) = low_halves(four.xy, high.x);     \
      shared_word(array, at + LOW_WORDS + 1u) = low_halves(four.zw, high.y); \
    }                                                                       \
  }

// The high halves of two units. Bit 0 is left for the exchange's tag: a low half makes up for it, or else the first
// unit is rounded to one bit less.
FUNCTION uint passed_halves(float2 pair) {
#if PLANES == 1 && PUBLISHES
  if (fabs(pair.x) < LARGEST_HALF_OPERAND) pair.x = as_float((as_uint(pair.x) + 0x2000u) & ~0x3FFFu);
#endif
  return pack_half2(pair) & (PUBLISHES != 0 ? ~1u : ~0u);
}

// Runs `action` with each `word` of h that this thread passes round, and its `position` in the line. Of two
// neighbouring units, the even one passes the high halves and the odd one the low halves.
#define FOR_PASSED_WORDS(value, unit, passes, action)                         \
  {                                                                           \
    float other = shuffle_xor(value, 1u);                                     \
    bool is_odd = (unit) % 2u == 1u;                                          \
    float2 pair = is_odd ? FLOAT2(other, value) : FLOAT2(value, other);       \
    uint word = passed_halves(pair);                                          \
    if (PLANES == 2 && is_odd) word = low_halves(pair, word);                 \
    if ((passes) && (PLANES == 2 || !is_odd)) {                               \
      uint position = PAIR_WORD((unit) & ~1u) + (is_odd ? LOW_WORDS : 0u);    \
      action;                                                                 \
    }                                                                         \
    largest = max(largest, fabs(value));                                      \
  }

#define CHECK_RANGE() \
  if (largest > LARGEST_HALF_OPERAND) report_failure(FAILURE_OUT_OF_RANGE, 0, 0u);
