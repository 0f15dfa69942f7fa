// Divides a workgroup among several items, with 2^lane_shift threads, the lanes, for each. That number is an argument,
// so that one kernel serves every size. Whichever of the two runs along memory goes to neighbouring threads.

#define LANES (1u << lane_shift)
#define ITEMS_IN_GROUP (TO_UINT(THREADS) >> lane_shift)

#if LANES_ARE_NEIGHBOURS
#define own_lane (local_id & (LANES - 1u))
#define own_item (group_x * ITEMS_IN_GROUP + (local_id >> lane_shift))
#define LANE_SPACING 1u
#else
#define own_lane ((local_id << lane_shift) / TO_UINT(THREADS))
#define own_item (group_x * ITEMS_IN_GROUP + (local_id & (ITEMS_IN_GROUP - 1u)))
#define LANE_SPACING ITEMS_IN_GROUP
#endif
