// Reads four neighbours along index K of loader NAME from position i, a multiple of 4. Those from `size` on are zero.
// `start` is the other indices' share of the offset. Pick the form by NAME_VECTOR_K.

#define VECTOR_QUAD(name, k, start, i, size)                                   \
  ((i) < (size) ? name##_load4((start) + name##_offset_##k(i)) : FLOAT4(0.0f))

#define QUAD_ELEMENT(name, k, start, i, size) ((i) < (size) ? name##_load((start) + name##_offset_##k(i)) : 0.0f)
#define SCALAR_QUAD(name, k, start, i, size)                                                         \
  FLOAT4(QUAD_ELEMENT(name, k, start, i, size), QUAD_ELEMENT(name, k, start, (i) + 1u, size),        \
         QUAD_ELEMENT(name, k, start, (i) + 2u, size), QUAD_ELEMENT(name, k, start, (i) + 3u, size))

// The same along a row of a matrix list. Pick the form by NAME_VECTOR.
#define PICKED_VECTOR_QUAD(name, which, row, i, size) ((i) < (size) ? name##_load4(which, row, i) : FLOAT4(0.0f))

#define PICKED_ELEMENT(name, which, row, i, size) ((i) < (size) ? name##_load(which, row, i) : 0.0f)
#define PICKED_SCALAR_QUAD(name, which, row, i, size)                                                        \
  FLOAT4(PICKED_ELEMENT(name, which, row, i, size), PICKED_ELEMENT(name, which, row, (i) + 1u, size),        \
         PICKED_ELEMENT(name, which, row, (i) + 2u, size), PICKED_ELEMENT(name, which, row, (i) + 3u, size))
