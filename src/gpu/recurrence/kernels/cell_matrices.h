// A cell's products on matrix units.
//
// The workgroup's gate rows, [unit][gate], are BLOCKS blocks of WEIGHT_TILES matrices. Subgroups are [part][block],
// and a part has every SPLIT-th tile of the depth: INPUT_RUN of the input, then HIDDEN_RUN of h. After FIRST_WEIGHT,
// `weights` holds a matrix for each [cell][workgroup][subgroup][depth tile][weight tile][plane].
//
// A line of values is [depth tile][plane] in halves, and one vector against bank conflicts. Partial sums are floats:
// the gate rows for each [part][line of GATE_ROWS], and again for a GRU's input, whose candidate is summed apart.
// The kernel says where those lie, with store_partial(matrix, float), and with gate_sum(at, i) and unit_sums(at, i),
// which are one and four floats from PARTIAL_UNIT * at + i.

#define TILE_VECTORS (PLANES * DEPTH_VECTORS)
#define TILES_OF(rows) ((rows + MATRIX_COLUMNS - 1) / MATRIX_COLUMNS)
#define VALUE_TILES TILES_OF(ROWS)
#define ITEM_QUADS 2
#define PARTIAL_LINE (BLOCKS * WEIGHT_TILES * MATRIX_ROWS + 4)
#define PART_FLOATS (TILES_OF(GATE_ROWS) * MATRIX_COLUMNS * PARTIAL_LINE)
#define PARTIAL_FLOATS (SPLIT * PART_FLOATS)
#define PARTIAL_AT(line, own_unit) ((line) * (PARTIAL_LINE / PARTIAL_UNIT) + (own_unit) * (GATES / PARTIAL_UNIT))
// Positions count whole units where those are vectors, so that the compiler sees their alignment.
#define PARTIAL_UNIT (IS_LSTM ? 4 : 1)
#define STEP_MATRICES (WEIGHT_TILES * PLANES)
#define MATRIX_VECTORS (MATRIX_ROWS * DEPTH_VECTORS)
#define SUMS_INPUT_APART (IS_GRU && HAS_INPUT_PRODUCT)

#define OPEN_MATRICES()                                                                              \
  uint part = subgroup_id / BLOCKS;                                                                  \
  uint own_partial = part * PART_FLOATS + subgroup_id % BLOCKS * (WEIGHT_TILES * MATRIX_ROWS);       \
  uint own_weights = FIRST_WEIGHT + ((CELL * GROUPS + group_x) * (SPLIT * BLOCKS) + subgroup_id) *   \
                                        ((INPUT_RUN + HIDDEN_RUN) * STEP_MATRICES * MATRIX_VECTORS); \
  float largest = 0.0f;

#define read_matrix(matrix, tile, i)                                                                                 \
  matrix_read_weights(matrix, weights, own_weights + ((tile) * STEP_MATRICES + (i)) * MATRIX_VECTORS, DEPTH_VECTORS)

#define RESET_SUMS(sums) UNROLL for (uint i = 0u; i < VALUE_TILES * STEP_MATRICES; ++i) matrix_clear(sums[i]);
#define CLEAR_MATRIX_SUMS(sums)                 \
  sum_matrix sums[VALUE_TILES * STEP_MATRICES]; \
  RESET_SUMS(sums)

#define MULTIPLY_TILE(sums, matrices, from, array, stride, tile)                                                 \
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

// GATE_ROWS lines, from value tile `first` on.
#define DEPOSIT_SUMS(sums, first, start)                                                         \
  UNROLL for (uint i = 0u; i < TILES_OF(GATE_ROWS) * WEIGHT_TILES; ++i) {                        \
    JOIN_PLANES(sums, ((first) * WEIGHT_TILES + i) * PLANES)                                     \
    uint at = i / WEIGHT_TILES * MATRIX_COLUMNS * PARTIAL_LINE + i % WEIGHT_TILES * MATRIX_ROWS; \
    store_partial(sums[((first) * WEIGHT_TILES + i) * PLANES], own_partial + ((start) + at));    \
  }

#define three_sums(at, i) gate_sum(at, i), gate_sum(at, (i) + 1u), gate_sum(at, (i) + 2u)
#if IS_LSTM
#define part_sums(at, i) unit_sums(at, i)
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

#define GATHER_SUMS(total, at, known)                                               \
  float4 total = part_sums(at, 0u);                                                 \
  UNROLL for (uint s = 1u; s < SPLIT; ++s) total += part_sums(at, s * PART_FLOATS); \
  total = fma(total, FLOAT4(peepholes.w), known);

// Stages eight floats: coming[from] and the next.
#define STAGE_ITEM(array, line_start, item, coming, from)                                                    \
  {                                                                                                          \
    float4 first = as_float4(coming[from]);                                                                  \
    float4 second = as_float4(coming[(from) + 1u]);                                                          \
    largest = largest_magnitude(largest_magnitude(largest, first), second);                                  \
    uint at = (line_start) + (PLANES == 1 ? (item) : 2u * (item) - (item) % DEPTH_VECTORS);                  \
    uint4 high = UINT4(high_halves(first), high_halves(second));                                             \
    array[at] = high;                                                                                        \
    if (PLANES == 2) array[at + DEPTH_VECTORS] = UINT4(low_quad(first, high.xy), low_quad(second, high.zw)); \
  }

// Of two neighbouring units, the even one passes their high halves round and the odd one their low halves.
#define PASSES_WORD(unit) (PLANES == 2 || (unit) % 2u == 0u)
#define PASSED_POSITION(unit)                                                                                    \
  ((unit) / MATRIX_DEPTH * (4u * TILE_VECTORS) + (unit) % MATRIX_DEPTH / 2u + (unit) % 2u * (MATRIX_DEPTH / 2u))

// The low halves make up for the tag in the high ones.
FUNCTION uint pair_word(CONTEXT float own, float other, uint tag) {
  bool is_odd = PLANES == 2 && local_id % 2u == 1u;
  float2 pair = is_odd ? FLOAT2(other, own) : FLOAT2(own, other);
  uint high = tagged(pack_half2(pair), tag);
  return is_odd ? tagged(low_halves(pair, high), tag) : high;
}
#define PASSED_WORD(value, tag)                                                             \
  (largest = max(largest, fabs(value)), pair_word(PASS value, shuffle_xor(value, 1u), tag))
