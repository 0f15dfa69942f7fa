// How an operand of matrix.kernel lies in memory as halves: four vectors for each [batch][block of 32 along the depth]
// [plane][SPREAD(line)]. A line is a column of weights or a row of values. Zeros pad the depth to BLOCKS blocks, and
// lines are padded to whole tiles.

#define BLOCKS ((DEPTH + 31) / 32)

// Swaps bits 0 and 2. Lines four apart lie in different banks, so threads that stage two at once take such a pair.
#define SPREAD(i) ((i) ^ (((i) ^ (i) >> 2) & 1u) * 5u)

// Where `packed` has the high halves of a row's values from k, which is even.
#define PLANE_WORDS (16u * padded_rows)
#define PACKED_WORD(batch, row, k)                                                               \
  (((batch) * BLOCKS + (k) / 32u) * (PLANES * PLANE_WORDS) + 16u * SPREAD(row) + (k) % 32u / 2u)
