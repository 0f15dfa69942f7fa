// Products in fp32 with weights in registers. A thread has one unit's gates for one of SLICES slices of the depth.
//
// A slice is every SLICES-th quad: INPUT_RUN of the input, then HIDDEN_RUN of h. The first INPUT_KEPT and HIDDEN_KEPT
// stay in registers, and the rest are read on every beat, mostly from cache. After FIRST_WEIGHT, `weights` holds a
// vector for each [cell][workgroup][quad][gate][thread of WEIGHT_THREADS].

#define KEPT_QUADS (INPUT_KEPT + HIDDEN_KEPT)
#define read_weights(quad, gate)                                                           \
  as_float4(read_word4(weights, own_weights + ((quad) * GATES + (gate)) * WEIGHT_THREADS))

#define LOAD_LANE_WEIGHTS(thread)                                                                                \
  uint own_weights =                                                                                             \
      FIRST_WEIGHT + (CELL * GROUPS + group_x) * ((INPUT_RUN + HIDDEN_RUN) * GATES * WEIGHT_THREADS) + (thread); \
  float4 kept[KEPT_QUADS * GATES + 1];                                                                           \
  UNROLL for (uint i = 0u; i < KEPT_QUADS * GATES; ++i) {                                                        \
    uint quad = i / GATES;                                                                                       \
    kept[i] = read_weights(quad < INPUT_KEPT ? quad : quad - INPUT_KEPT + INPUT_RUN, i % GATES);                 \
  }

FUNCTION float add_dot(float sum, float4 a, float4 b) {
  return fma(a.w, b.w, fma(a.z, b.z, fma(a.y, b.y, fma(a.x, b.x, sum))));
}

// Adds one quad to a unit's sums. `from` is where the gates' weights start in `array`.
#if IS_RNN
#define ADD_QUAD(sums, array, from, values, candidate) sums.x = add_dot(sums.x, array[from], values);
#elif IS_LSTM
#define ADD_QUAD(sums, array, from, values, candidate)  \
  sums.x = add_dot(sums.x, array[from], values);        \
  sums.y = add_dot(sums.y, array[(from) + 1u], values); \
  sums.z = add_dot(sums.z, array[(from) + 2u], values); \
  sums.w = add_dot(sums.w, array[(from) + 3u], values);
#else
#define ADD_QUAD(sums, array, from, values, candidate)                  \
  sums.x = add_dot(sums.x, array[from], values);                        \
  sums.y = add_dot(sums.y, array[(from) + 1u], values);                 \
  sums.candidate = add_dot(sums.candidate, array[(from) + 2u], values);
#endif

// Adds to sums[0 .. rows) the products with rows of `array`, which start at `start` and are `stride` apart.
#define MULTIPLY_RUN(sums, rows, array, start, stride, first_kept, kept_count, first_quad, run, candidate) \
  UNROLL for (uint q = 0u; q < kept_count; ++q) {                                                          \
    UNROLL for (uint r = 0u; r < rows; ++r) {                                                              \
      float4 values = as_float4(array[(start) + (r * (stride) + q * SLICES)]);                             \
      ADD_QUAD(sums[r], kept, (first_kept + q) * GATES, values, candidate)                                 \
    }                                                                                                      \
  }                                                                                                        \
  NO_UNROLL for (uint position = kept_count; position < run; position += STREAMED) {                       \
    uint q = STREAMED_AT(position, kept_count, run);                                                       \
    float4 streamed[STREAMED * GATES];                                                                     \
    UNROLL for (uint i = 0u; i < STREAMED * GATES; ++i) {                                                  \
      streamed[i] = read_weights(first_quad + q + i / GATES, i % GATES);                                   \
    }                                                                                                      \
    UNROLL for (uint i = 0u; i < STREAMED * rows; ++i) {                                                   \
      float4 values = as_float4(array[(start) + i % rows * (stride) + (q + i / rows) * SLICES]);           \
      ADD_QUAD(sums[i % rows], streamed, i / rows * GATES, values, candidate)                              \
    }                                                                                                      \
  }

#define MULTIPLY_LANE_INPUT(sums, rows, array, start, stride)                      \
  MULTIPLY_RUN(sums, rows, array, start, stride, 0u, INPUT_KEPT, 0u, INPUT_RUN, w)
#define MULTIPLY_LANE_HIDDEN(sums, rows, array, start, stride)                                      \
  MULTIPLY_RUN(sums, rows, array, start, stride, INPUT_KEPT, HIDDEN_KEPT, INPUT_RUN, HIDDEN_RUN, z)

// Adds up `sums` over LANES neighbouring threads, in all of them. A GRU's fourth sum is zero unless it `has_input`.
#if LANES > 1
#define ADD_LANES(sums, has_input)                                                    \
  UNROLL for (uint mask = 1u; mask < LANES; mask *= 2u) {                             \
    sums.x += shuffle_xor(sums.x, mask);                                              \
    if (GATES > 1) {                                                                  \
      sums.y += shuffle_xor(sums.y, mask);                                            \
      sums.z += shuffle_xor(sums.z, mask);                                            \
    }                                                                                 \
    if (GATES == 4 || (GATES == 3 && has_input)) sums.w += shuffle_xor(sums.w, mask); \
  }
#else
#define ADD_LANES(sums, has_input)
#endif
