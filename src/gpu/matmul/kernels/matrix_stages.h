// How matrix.kernel brings the stage from `start` into registers, and from there into shared memory.
//
// `staged_values` has a line for each row, and `staged` one for each column: PLANES runs of STAGE_VECTORS, and one
// vector against bank conflicts.

#define STAGE_VECTORS (STAGE_DEPTH / 8)
#define LINE (PLANES * STAGE_VECTORS + 1)

// An operand that is in blocks already, of which a tile has `lines`. Item i is a vector, in the order of memory. All
// sizes are powers of two, so its line and run add over its bits.
#define ITEMS(lines) (lines * PLANES * STAGE_VECTORS)
#define ITEM_LINE(i, lines) ((i) / 4u % lines)
#define ITEM_RUN(i, lines) ((i) / (4u * lines))
#define OWN_RUN(lines) (THREADS > 4 * lines ? ITEM_RUN(local_id, lines) : 0u)
#define LOADS(items) (((items) + THREADS - 1) / THREADS)

#define FIRST_ITEM(lines, own_batch, padded_lines, first_line)                                                    \
  ((((own_batch) * BLOCKS * PLANES + OWN_RUN(lines)) * padded_lines + first_line) * 4u + local_id % (4u * lines))
#define FIRST_PLACE(lines) (SPREAD(ITEM_LINE(local_id, lines)) * LINE + local_id % 4u)

#define REQUEST_BLOCKS(next, lines, name, first_item, padded_lines)                                         \
  uint4 next[LOADS(ITEMS(lines))];                                                                          \
  UNROLL for (uint n = 0u; n < LOADS(ITEMS(lines)); ++n) {                                                  \
    uint run = start / 32u * PLANES + OWN_RUN(lines) + ITEM_RUN(n * THREADS, lines);                        \
    uint further = ITEM_RUN(n * THREADS, lines) * (4u * padded_lines) + 4u * ITEM_LINE(n * THREADS, lines); \
    uint at = first_item + start / 32u * (4u * PLANES * padded_lines) + further;                            \
    next[n] = run < BLOCKS * PLANES ? read_word4(name, at) : UINT4(0u);                                     \
  }
#define STAGE_BLOCKS(next, lines, array, first_place)                                \
  UNROLL for (uint n = 0u; n < LOADS(ITEMS(lines)); ++n) {                           \
    uint run = OWN_RUN(lines) + ITEM_RUN(n * THREADS, lines);                        \
    uint along = run % PLANES * STAGE_VECTORS + run / PLANES * 4u;                   \
    if (ITEMS(lines) % THREADS == 0 || run < PLANES * STAGE_DEPTH / 32) {            \
      array[first_place + (ITEM_LINE(n * THREADS, lines) * LINE + along)] = next[n]; \
    }                                                                                \
  }

// VALUE_UNIT is how many elements of `staged_values` make a vector.
#if PACKED_VALUES
#define VALUE_UNIT 1u
#define OPEN_VALUES()                                                                  \
  uint packed_batch = first_packed_batch + min(batch, packed_batches - 1u);            \
  uint own_values = held(FIRST_ITEM(TILE_ROWS, packed_batch, padded_rows, first_row)); \
  uint values_at = held(FIRST_PLACE(TILE_ROWS));
#define REQUEST_VALUES() REQUEST_BLOCKS(next_values, TILE_ROWS, packed, own_values, padded_rows)
#define STAGE_VALUES() STAGE_BLOCKS(next_values, TILE_ROWS, staged_values, values_at)

#else
#define VALUE_UNIT 2u
#define STAGE_QUADS (STAGE_DEPTH / 4)
#define VALUE_ITEMS (TILE_ROWS * STAGE_QUADS)
#define OPEN_VALUES()                                                                                   \
  uint value_line = STAGE_QUADS == 8 && THREADS >= 64 ? SPREAD(local_id / 8u) : local_id / STAGE_QUADS; \
  uint value_quad = local_id % STAGE_QUADS;                                                             \
  uint values_at = held(2u * value_line * LINE + value_quad);
#define REQUEST_VALUES()                                                                  \
  float4 next_values[LOADS(VALUE_ITEMS)];                                                 \
  UNROLL for (uint n = 0u; n < LOADS(VALUE_ITEMS); ++n) {                                 \
    uint row = min(first_row + value_line + n * (THREADS / STAGE_QUADS), row_count - 1u); \
    next_values[n] = fetch_values(PASS batch, row, start + 4u * value_quad);              \
  }
#define STAGE_VALUES()                                                         \
  UNROLL for (uint n = 0u; n < LOADS(VALUE_ITEMS); ++n) {                      \
    if (VALUE_ITEMS % THREADS == 0 || local_id + n * THREADS < VALUE_ITEMS) {  \
      float4 quad = next_values[n];                                            \
      largest = largest_magnitude(largest, quad);                              \
      uint at = values_at + n * (2u * THREADS / STAGE_QUADS * LINE);           \
      uint2 high = high_halves(quad);                                          \
      staged_values[at] = high;                                                \
      if (PLANES == 2) staged_values[at + STAGE_QUADS] = low_quad(quad, high); \
    }                                                                          \
  }
#endif
