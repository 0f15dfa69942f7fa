// How workgroups pass h to each other, with no barrier and no flag.
//
// Bit 0 of every word is a tag that says which message it belongs to, so a reader polls the data itself, and no value
// can look unwritten. The tag stays in the value, as an error of one last place. Each word stands alone, so no
// ordering between words is needed. The buffer starts as zeros.
//
// Within a layer two slots take turns: a workgroup can only be two messages ahead of a reader after that reader has
// itself published, and so has read. A layer does not wait for the one above it, so a wavefront has a slot for each.

#define EXCHANGE_SLOT(message) (LAYERS > 1 ? (message) : (message) & 1u)
#define EXCHANGE_TAG(message) (LAYERS > 1 ? 1u : ~(message) >> 1 & 1u)

// The vector at which a line starts. Messages count from the first of the workgroup's busy steps.
FUNCTION uint exchange_row(CONTEXT uint cell, uint message, uint line) {
  return ((cell * exchange_slots + EXCHANGE_SLOT(message)) * exchange_lines + line) * EXCHANGE_STRIDE;
}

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
