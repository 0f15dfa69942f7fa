// How workgroups pass h to each other, with no barrier and no flag.
//
// Bit 0 of every word is a tag that says which beat wrote it, so a reader polls the data itself, and no value can
// look unwritten. Each word stands alone, so no ordering between words is needed. The buffer starts as zeros.
//
// Within a layer two slots take turns: a workgroup can only be two beats ahead of a reader after that reader has
// itself published, and so has read. A layer does not wait for the one above it, so a wavefront has a slot a beat.

#define EXCHANGE_SLOT(beat) (LAYERS > 1 ? (beat) : (beat) & 1u)
#define EXCHANGE_TAG(beat) (LAYERS > 1 ? 1u : ~(beat) >> 1 & 1u)

// The vector at which a row starts. Beats count from the first of the workgroup's busy steps.
FUNCTION uint exchange_row(CONTEXT uint cell, uint beat, uint row) {
  return ((cell * exchange_slots + EXCHANGE_SLOT(beat)) * batch_rows + row) * EXCHANGE_STRIDE;
}

// The beat after which the layer below has the h that this beat takes as its input.
#define FEEDING_BEAT(beat) ((beat) | (PHASES - 1u))

FUNCTION uint tagged(uint word, uint beat) { return (word & ~1u) | EXCHANGE_TAG(beat); }
FUNCTION uint4 untagged(uint4 words) { return words & UINT4(~1u); }

// Bit 0 is set unless all four words have the tag.
FUNCTION uint stale_bits(uint4 words, uint tag) {
  return (words.x ^ tag) | (words.y ^ tag) | (words.z ^ tag) | (words.w ^ tag);
}

// Runs `request` again until `check`, which ors stale_bits into `stale`, finds nothing stale. A thread that has given
// up once sets `patience` to zero and never waits again, and the others follow when they see its report.
#define WAIT_UNTIL(check, request)                                          \
  {                                                                         \
    uint stale = 0u;                                                        \
    check;                                                                  \
    if ((stale & 1u) != 0u) {                                               \
      uint polls = 0u;                                                      \
      do {                                                                  \
        request;                                                            \
        if (++polls % 256u == 0u && failure_reported()) patience = 0u;      \
        stale = 0u;                                                         \
        check;                                                              \
      } while ((stale & 1u) != 0u && polls < patience);                     \
      if ((stale & 1u) != 0u && patience != 0u) {                           \
        report_failure(FAILURE_STALL, 0, 0u);                               \
        patience = 0u;                                                      \
      }                                                                     \
    }                                                                       \
  }
