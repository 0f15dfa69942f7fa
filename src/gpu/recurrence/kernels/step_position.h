// Where a stepwise launch is: at `chunk_step` of the steps [first_step, first_step + chunk_steps), in DIRECTIONS cells.

#define OWN_DIRECTION(batch) (DIRECTIONS > 1 ? (batch) % DIRECTIONS : 0u)

// The place of a cell's step among `steps`, where times rise.
FUNCTION uint place_in_time(uint direction, uint step, uint steps) {
  return (TO_UINT(REVERSED_CELLS) >> direction & 1u) != 0u ? steps - 1u - step : step;
}

#define IS_RUNNING(direction, length)                                                             \
  (HAS_LENGTHS == 0 || place_in_time(direction, first_step + chunk_step, total_steps) < (length))
