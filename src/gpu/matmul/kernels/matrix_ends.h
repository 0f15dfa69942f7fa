// How matrix.kernel hands over a subgroup's sums. EMIT_TILE finds those of one value tile in `staged` from
// `own_lines` on, a line for each row. PREPARE_ENDS comes first: with PREPARES_EARLY, even before the product.

#define SUMS_LINE (SUBGROUP_COLUMNS / 4 + 1)

// Runs `action` for each of the thread's pieces of value tile v, which are `width` columns wide. Sizes are powers of
// two, and a tile has a quad for every thread.
#define PIECES(width) (MATRIX_COLUMNS * SUBGROUP_COLUMNS / width / SUBGROUP_SIZE)
#define FOR_PIECES(v, width, action)                                                    \
  UNROLL for (uint n = 0u; n < PIECES(width); ++n) {                                    \
    uint own = local_id % SUBGROUP_SIZE * width;                                        \
    uint line = own / SUBGROUP_COLUMNS + n * SUBGROUP_SIZE * width / SUBGROUP_COLUMNS;  \
    uint along = own % SUBGROUP_COLUMNS + n * SUBGROUP_SIZE * width % SUBGROUP_COLUMNS; \
    uint row = first_row + own_row + (v) * MATRIX_COLUMNS + line;                       \
    uint column = first_column + own_column + along;                                    \
    bool is_real = row < row_count && column < COLUMNS;                                 \
    action;                                                                             \
  }
#define STAGED_QUAD (as_float4(staged[own_lines + line * SUMS_LINE + along / 4u]) * scale)

#ifdef ENDS_IN_GATES
// One unit after another, each would wait for memory and then for its own chain of activations. So a tile's units are
// worked out together, with no branch between them, while the next tile's states are on their way.
#define PREPARES_EARLY (VALUE_TILES * WEIGHT_TILES * PLANES <= 16)
#define NEAREST_ROW min(row, row_count - 1u)
#define NEAREST_UNIT (min(column, COLUMNS - 1u) / 4u)
#define REQUEST_KNOWN(v)                                                                \
  FOR_PIECES(v, 4, coming_sums[n] = known_input(PASS batch, NEAREST_ROW, NEAREST_UNIT); \
             coming_states[n] = known_state(PASS batch, NEAREST_ROW, NEAREST_UNIT))
#define PREPARE_ENDS()                                                  \
  float4 biases[PIECES(4)];                                             \
  float4 coming_sums[PIECES(4)];                                        \
  float2 coming_states[PIECES(4)];                                      \
  FOR_PIECES(0u, 4, biases[n] = known_biases(PASS batch, NEAREST_UNIT)) \
  REQUEST_KNOWN(0u)
#define EMIT_TILE(v)                                                                                    \
  float4 units[PIECES(4)];                                                                              \
  float2 states[PIECES(4)];                                                                             \
  FOR_PIECES(v, 4, units[n] = STAGED_QUAD + (biases[n] + coming_sums[n]); states[n] = coming_states[n]) \
  if (v + 1u < VALUE_TILES) REQUEST_KNOWN(v + 1u)                                                       \
  FOR_PIECES(v, 4, units[n] = step_unit(PASS batch, NEAREST_ROW, NEAREST_UNIT, units[n], states[n]))    \
  FOR_PIECES(v, 4, if (is_real) store_unit(PASS batch, row, column / 4u, units[n]))                     \
  FOR_PIECES(v, 4, PASS_UNIT(batch, row, column / 4u, units[n].z, is_real))

#else
#define PREPARES_EARLY 0
#define PREPARE_ENDS()
#if defined(WHOLE_QUADS) && !WHOLE_QUADS
// Neighbouring threads store neighbouring floats, which fills the cache's sectors as whole quads would.
#define STAGED_SUM (as_float(shared_word(staged, 4u * (own_lines + line * SUMS_LINE) + along)) * scale)
#define EMIT_TILE(v) FOR_PIECES(v, 1, if (is_real) c_store(batch, row, column, STAGED_SUM))
#else
#define EMIT_TILE(v) FOR_PIECES(v, 4, if (is_real) emit_sums(PASS batch, row, column, STAGED_QUAD))
#endif
#endif
