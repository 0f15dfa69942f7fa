// Gives each workgroup a tile of TILE_ROWS x TILE_COLUMNS. Neighbouring workgroups share rows, and so cache lines.

#define FIND_TILE()                                             \
  uint tile = group_y * grid_width + group_x;                   \
  if (tile >= tile_count) return;                               \
  uint first_column = tile % column_tiles * TILE_COLUMNS;       \
  uint first_row = tile / column_tiles % row_tiles * TILE_ROWS; \
  uint batch = tile / column_tiles / row_tiles;

// Ends a kernel that has barriers. Where a return can skip them, PoCL has every thread follow the first one through
// the branches between the last barrier and the exit, and so drops the checks of bounds there.
#define END_TILE() group_barrier();
