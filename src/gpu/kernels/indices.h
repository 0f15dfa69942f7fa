// Turns the indices of a Gather or Scatter into an offset. Needs math/integers.h.
// A launch covers a window of each indexed axis, which is all of it unless the data exceeds a binding.

// No offset within a binding is this.
#define NOWHERE 0x80000000u

#define ADD_INDEX(axis)                                                                             \
  {                                                                                                 \
    uint2 index = axis##_apply(i, j);                                                               \
    uint2 place = is_negative_i64(index) ? add_i64(index, UINT2(axis##_size, 0u)) : index;          \
    if (place.y != 0u || place.x >= axis##_size) {                                                  \
      report_bad_index(index, axis##_origin + axis##_offset_0(i) + axis##_offset_1(j), axis##_size); \
      return NOWHERE;                                                                               \
    }                                                                                               \
    in_window = in_window && place.x - axis##_first < axis##_count;                                 \
    offset += (place.x - axis##_first) * axis##_stride;                                             \
  }

// The offset in `data` for element (i, j), or NOWHERE if this launch has nothing to do for it.
FUNCTION uint indexed_offset(CONTEXT uint i, uint j) {
  uint offset = data_offset_0(i) + data_offset_1(j);
  bool in_window = true;
  FOR_EACH_AXIS(ADD_INDEX)
  return in_window ? offset : NOWHERE;
}
