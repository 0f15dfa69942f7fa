// How workgroups pass h to each other, with no barrier and no flag.
//
// Bit 0 of every word is a tag that says which message it belongs to, so a reader polls the data itself, and no value
// can look unwritten. The tag stays in the value, as an error of one last place. Each word stands alone, so no
// ordering between words is needed. A launch starts with zeros.
//
// Within a layer two slots take turns: a workgroup can only be two messages ahead of a reader after that reader has
// itself published, and so has read. A layer does not wait for the one above it, so a wavefront has a slot for each.

#define EXCHANGE_CELLS (LAYERS * DIRECTIONS)
#define EXCHANGE_SLOT(message) (LAYERS > 1 ? (message) : (message) & 1u)
#define EXCHANGE_TAG(message) (LAYERS > 1 ? 1u : ~(message) >> 1 & 1u)

// The vector at which a line starts. Messages count from the first of the workgroup's busy steps.
FUNCTION uint exchange_row(CONTEXT uint cell, uint message, uint line) {
  return ((cell * exchange_slots + EXCHANGE_SLOT(message)) * exchange_lines + line) * EXCHANGE_STRIDE;
}

// With EXCHANGE_HALVES, no fill comes before a launch. The buffer holds the exchange twice, and a launch works in one
// half and clears the other for the next. Then comes a word for each workgroup that says which half is clear.
// OPEN_EXCHANGE gives `exchange_cell`, the workgroup's cell as exchange_row takes it. Between it and CLOSE_EXCHANGE
// there must be a barrier.
#if EXCHANGE_HALVES
#define HALF_VECTORS (EXCHANGE_CELLS * exchange_slots * exchange_lines * EXCHANGE_STRIDE)
#define OWN_GROUP ((CELL * row_groups + group_y) * GROUPS + group_x)
#define OPEN_EXCHANGE() uint exchange_cell = read_word(exchange, 8u * HALF_VECTORS + OWN_GROUP) * EXCHANGE_CELLS + CELL;
#define CLOSE_EXCHANGE() clear_other_half(PASS exchange_cell < EXCHANGE_CELLS ? 1u : 0u);

FUNCTION void clear_other_half(CONTEXT uint other) {
  uint all_threads = EXCHANGE_CELLS * GROUPS * THREADS * row_groups;
  NO_UNROLL for (uint i = OWN_GROUP * THREADS + local_id; i < HALF_VECTORS; i += all_threads) {
    write_word4(exchange, other * HALF_VECTORS + i, UINT4(0u));
  }
  if (local_id == 0u) write_word(exchange, 8u * HALF_VECTORS + OWN_GROUP, other);
}
#else
#define OPEN_EXCHANGE() uint exchange_cell = CELL;
#define CLOSE_EXCHANGE()
#endif

// The beat after which the layer below has the h that this beat takes as its input.
#define FEEDING_BEAT(beat) ((beat) | (PHASES - 1u))

// Bit 0 is set unless all four words have the tag.
FUNCTION uint stale_bits(uint4 words, uint tag) {
  return (words.x ^ tag) | (words.y ^ tag) | (words.z ^ tag) | (words.w ^ tag);
}

// Runs `first_try`, then `retry` until it finds nothing stale. Both or stale_bits into `stale`. A thread that gives
// up sets `patience` to zero and never waits again, and the others follow when they see its report.
#define WAIT_UNTIL(first_try, retry)                                   \
  {                                                                    \
    uint stale = 0u;                                                   \
    first_try;                                                         \
    if ((stale & 1u) != 0u) {                                          \
      uint polls = 0u;                                                 \
      do {                                                             \
        stale = 0u;                                                    \
        retry;                                                         \
        if (++polls % 256u == 0u && failure_reported()) patience = 0u; \
      } while ((stale & 1u) != 0u && polls < patience);                \
      if ((stale & 1u) != 0u && patience != 0u) {                      \
        report_failure(FAILURE_STALL, 0, 0u);                          \
        patience = 0u;                                                 \
      }                                                                \
    }                                                                  \
  }
