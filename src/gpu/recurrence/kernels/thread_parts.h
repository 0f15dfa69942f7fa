// The parts that a thread plays beside multiplying, in a workgroup of UNITS hidden units and ROWS lines. It fetches its
// share of one line's vectors, and it works out the gates of one unit for every GATE_LINES-th of GATE_ROWS lines.
// Lines past the batch repeat its last row and store nothing.

#define LINE_THREADS (THREADS / ROWS)
#define LOADS(count) (((count) + LINE_THREADS - 1) / LINE_THREADS)
#define GATE_LINES (THREADS / UNITS < GATE_ROWS ? THREADS / UNITS : GATE_ROWS)
#define GATE_ITEMS ((GATE_ROWS + GATE_LINES - 1) / GATE_LINES)
#define HAS_GATE_ITEM(n)                                                                            \
  (has_gates && (((n) + 1u) * GATE_LINES <= GATE_ROWS || gate_line + (n) * GATE_LINES < GATE_ROWS))

// Fetchers count from the middle, so that where there are few, they are not the threads that work out the gates.
#define TAKE_PARTS()                                                                \
  uint fetcher = (local_id + THREADS / 2u) % THREADS;                               \
  uint fetched_line = ROWS > 1 ? held(min(fetcher / LINE_THREADS, ROWS - 1u)) : 0u; \
  uint first_item = held(fetcher % LINE_THREADS);                                   \
  bool fetches = THREADS % ROWS == 0 || fetcher < ROWS * LINE_THREADS;              \
  bool has_gates = GATE_LINES * UNITS == THREADS || local_id < GATE_LINES * UNITS;  \
  uint gate_line = ROWS > 1 ? held(min(local_id / UNITS, GATE_LINES - 1u)) : 0u;    \
  uint unit = group_x * UNITS + local_id % UNITS;                                   \
  uint real_unit = held(min(unit, HIDDEN - 1u));                                    \
  bool is_real = HIDDEN == PADDED_UNITS || unit < HIDDEN;                           \
  bool passes = unit < PASSED_UNITS && PASSES_WORD(unit);                           \
  uint gathered = held(PARTIAL_AT(gate_line, local_id % UNITS));
#define LINE_START(stride) (ROWS > 1 ? held(fetched_line * (stride)) : 0u)

// Runs `action` for each of the thread's items of a line of `count`: item first_item + n * LINE_THREADS.
#define HAS_ITEM(n, count) (fetches && (((n) + 1u) * LINE_THREADS <= count || first_item + (n) * LINE_THREADS < count))
#define FOR_SHARE(count, action)                    \
  UNROLL for (uint n = 0u; n < LOADS(count); ++n) { \
    if (HAS_ITEM(n, count)) {                       \
      action;                                       \
    }                                               \
  }

// Items of floats, from `fetch(row, quad)`.
#define REQUEST_FLOATS(coming, count, fetch)                                   \
  FOR_SHARE(count, UNROLL for (uint q = 0u; q < ITEM_QUADS; ++q) {             \
    uint quad = ITEM_QUADS * first_item + (ITEM_QUADS * n * LINE_THREADS + q); \
    coming[ITEM_QUADS * n + q] = as_uint4(fetch);                              \
  })
#define STAGE_FLOATS(coming, count, array, line_start)                                                   \
  FOR_SHARE(count, STAGE_ITEM(array, line_start, first_item + n * LINE_THREADS, coming, ITEM_QUADS * n))

// The thread's places in the exchange, where the workgroup's lines start at `first_line`.
#define JOIN_EXCHANGE(first_line)                                                                        \
  uint patience = poll_limit;                                                                            \
  uint first_passed = exchange_row(PASS exchange_cell, 0u, first_line);                                  \
  uint fetched_passed = held(first_passed + fetched_line * EXCHANGE_STRIDE + first_item);                \
  uint published_word = held(4u * (first_passed + gate_line * EXCHANGE_STRIDE) + PASSED_POSITION(unit));

// The value of gate item n, `further` vectors on from the workgroup's first line. All threads call it together.
#define SEND_UNIT(value, n, message, further)                                              \
  {                                                                                        \
    uint word = PASSED_WORD(value, EXCHANGE_TAG(message));                                 \
    uint at = 4u * (further) + published_word + (n) * (4u * GATE_LINES * EXCHANGE_STRIDE); \
    if (HAS_GATE_ITEM(n) && passes) write_word(exchange, at, word);                        \
  }

#define REQUEST_PASSED(coming, from)                                                     \
  FOR_SHARE(PASSED_VECTORS, coming[n] = read_word4(exchange, (from) + n * LINE_THREADS))
#define STAGE_PASSED(coming, message, array, at)                        \
  FOR_SHARE(PASSED_VECTORS, array[(at) + n * LINE_THREADS] = coming[n]; \
            stale |= stale_bits(coming[n], EXCHANGE_TAG(message)))
#define RECEIVE_PASSED(coming, from, message, array, at)                                     \
  WAIT_UNTIL(STAGE_PASSED(coming, message, array, at),                                       \
             uint4 again[LOADS(PASSED_VECTORS)]; CLEAR_VECTORS(again, LOADS(PASSED_VECTORS)) \
             REQUEST_PASSED(again, from) STAGE_PASSED(again, message, array, at))
