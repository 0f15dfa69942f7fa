// What reduce.kernel carries along: its type, EMPTY_TOTAL, the total of one step's terms, and how two totals merge.

#if FINDS_POSITION

// The best key so far and its position. The highest key wins, then the lowest position.
#define total_type uint4
#define EMPTY_TOTAL UINT4(0u, 0u, ~0u, 0u)
#define store_total(item, total) result_store(group_y, item, UINT2(total.z == ~0u ? 0u : total.z, 0u))

FUNCTION uint4 total_of(element term, uint position) {
  uint2 key = FINDS_LOWEST != 0 ? ~order_key(term) : order_key(term);
#if ELEMENT == 0
  if (is_nan_f32(term)) key = UINT2(~0u);
#endif
  return UINT4(key.x, key.y, position, 0u);
}

FUNCTION uint4 merge(uint4 a, uint4 b) { return is_below_u64(a, b) || (!is_below_u64(b, a) && b.z < a.z) ? b : a; }

#elif ITEM_WIDTH == 4

#define total_type float4
#define EMPTY_TOTAL FLOAT4(IDENTITY)
#define store_total(item, total) result_store4(group_y, item, total)
#define total_of(terms, position) (terms)

FUNCTION float4 merge(float4 a, float4 b) {
  return FLOAT4(combine(a.x, b.x), combine(a.y, b.y), combine(a.z, b.z), combine(a.w, b.w));
}

#else

#define total_type element
#define EMPTY_TOTAL IDENTITY
#define store_total(item, total) result_store(group_y, item, total)
#define merge combine

#if STEP_WIDTH == 4
FUNCTION float total_of(float4 terms, uint position) {
  return combine(combine(terms.x, terms.y), combine(terms.z, terms.w));
}
#else
#define total_of(term, position) (term)
#endif

#endif
