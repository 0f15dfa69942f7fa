// resident.kernel's products on matrix units, from cell_matrices.h. The first INPUT_KEPT and HIDDEN_KEPT tiles of a
// part's runs stay in registers.

#define INPUT_LINE (INPUT_RUN * SPLIT * TILE_VECTORS + 1)
#define HIDDEN_LINE (HIDDEN_RUN * SPLIT * TILE_VECTORS + 1)
#define LINES (VALUE_TILES * MATRIX_COLUMNS)

#define LOAD_WEIGHTS()                                                                                 \
  OPEN_MATRICES()                                                                                      \
  weight_matrix kept[(INPUT_KEPT + HIDDEN_KEPT) * STEP_MATRICES + 1];                                  \
  UNROLL for (uint i = 0u; i < (INPUT_KEPT + HIDDEN_KEPT) * STEP_MATRICES; ++i) {                      \
    uint tile = i / STEP_MATRICES;                                                                     \
    read_matrix(kept[i], tile < INPUT_KEPT ? tile : tile - INPUT_KEPT + INPUT_RUN, i % STEP_MATRICES); \
  }

#define CLEAR_SUMS() CLEAR_MATRIX_SUMS(sums)

#define MULTIPLY_RUN(array, stride, first_kept, kept_count, first_tile, run)                                 \
  UNROLL for (uint k = 0u; k < kept_count; ++k) {                                                            \
    MULTIPLY_TILE(sums, kept, (first_kept + k) * STEP_MATRICES, array, stride, k)                            \
  }                                                                                                          \
  NO_UNROLL for (uint position = kept_count; position < run; position += STREAMED) {                         \
    uint k = STREAMED_AT(position, kept_count, run);                                                         \
    weight_matrix streamed[STREAMED * STEP_MATRICES];                                                        \
    UNROLL for (uint i = 0u; i < STREAMED * STEP_MATRICES; ++i) read_matrix(streamed[i], first_tile + k, i); \
    UNROLL for (uint i = 0u; i < STREAMED; ++i) {                                                            \
      MULTIPLY_TILE(sums, streamed, i * STEP_MATRICES, array, stride, k + i)                                 \
    }                                                                                                        \
  }

#define MULTIPLY_INPUT() MULTIPLY_RUN(inputs, INPUT_LINE, 0u, INPUT_KEPT, 0u, INPUT_RUN)
#define END_INPUT()                        \
  if (SUMS_INPUT_APART) {                  \
    DEPOSIT_SUMS(sums, 0u, PARTIAL_FLOATS) \
    RESET_SUMS(sums)                       \
  }
#define MULTIPLY_HIDDEN()                                                           \
  MULTIPLY_RUN(hidden, HIDDEN_LINE, INPUT_KEPT, HIDDEN_KEPT, INPUT_RUN, HIDDEN_RUN) \
  DEPOSIT_SUMS(sums, 0u, 0u)

#define gate_sum(at, i) partial[PARTIAL_UNIT * (at) + (i)]
#define unit_sums(at, i) FLOAT4(three_sums(at, i), gate_sum(at, (i) + 3u))
#define store_partial(matrix, at) matrix_store_sums(matrix, partial, at, PARTIAL_LINE)
