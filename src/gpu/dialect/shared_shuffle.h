// shuffle_xor for a device without subgroups.

FUNCTION float shuffle_through_slots(CONTEXT float value, uint mask) {
  shuffle_slots[local_id] = value;
  group_barrier();
  float other = shuffle_slots[min(local_id ^ mask, TO_UINT(THREADS - 1))];
  group_barrier();
  return other;
}

#define shuffle_xor(value, mask) shuffle_through_slots(PASS value, TO_UINT(mask))
