// The stencil kernel for GPUs. A work-group loads a tile of one plane into local memory, with a
// halo as wide as all the stages' radii together, and runs every stage on it. A stage's result is
// smaller than its input by its radius on each side, so the last one leaves just the group's
// outputs:
//
//   +-----------------------+
//   | fetched               |
//   |  +-----------------+  |
//   |  | after stage0    |  |
//   |  |  +-----------+  |  |
//   |  |  | outputs   |  |  |   OUTPUT_COLUMNS x OUTPUT_ROWS
//   |  |  +-----------+  |  |
//   |  +-----------------+  |
//   +-----------------------+
//
// The stages alternate between two tiles, with a barrier in between. The last writes to the plane.

#include "stencil.cl"

// The picture's column and row at the tile's top left.
typedef struct {
    int x, y;
} Origin;

// Runs the statement that follows for each `index` below `count`, shared among a one-row group.
#define FOR_EACH_IN_GROUP(index, count) \
    for (int index = get_local_id(0); index < (count); index += get_local_size(0))

// The nearest column inside the plane that holds the same component.
INLINE int clamped_column(const PlanePair pair, int x) {
    if (x >= 0 && x < pair.in.width) return x;
    const int part = (x + HALO_X * pair.step) % pair.step;
    return x < 0 ? part : pair.in.width - pair.step + part;
}

// Whether (x, y) lies so far outside the picture that no output depends on it.
INLINE bool is_beyond(const PlanePair pair, int x, int y) {
    return x >= pair.in.width + HALO_X || y >= pair.in.height + RADIUS_Y;
}

INLINE void fetch(local sample *tile, const PlanePair pair, const Origin origin) {
    FOR_EACH_IN_GROUP(index, TILE_COLUMNS * ((TILE_ROWS + LANES - 1) / LANES)) {
        const int column = index % TILE_COLUMNS, row = index / TILE_COLUMNS * LANES;
        if (is_beyond(pair, origin.x + column, origin.y + row)) continue;
        const int x = clamped_column(pair, origin.x + column);
        FOR_EACH_LANE(lane) {
            const int y = clamp_index(origin.y + row + lane, pair.in.height);
            tile[(row + lane) * TILE_COLUMNS + column] = ROW(sample, pair.in, y)[x] >> STORED_SHIFT;
        }
    }
}

// Replicates the picture's top and bottom rows in the tile. The next stage must see those outside
// the picture, and not what the previous stage computed there.
INLINE void repeat_edge_rows(local sample *tile, const PlanePair pair, const Origin origin) {
    if (origin.y >= 0 && origin.y + TILE_ROWS <= pair.in.height) return;
    FOR_EACH_IN_GROUP(index, TILE_COLUMNS * TILE_ROWS) {
        const int column = index % TILE_COLUMNS, y = origin.y + index / TILE_COLUMNS;
        const int nearest = clamp_index(y, pair.in.height);
        if (y != nearest && nearest >= origin.y && !is_beyond(pair, origin.x + column, y)) {
            tile[index] = tile[(nearest - origin.y) * TILE_COLUMNS + column];
        }
    }
}

INLINE void put_in_tile(local sample *top, vsample lanes) {
    top[0] = lanes.s0, top[TILE_COLUMNS] = lanes.s1;
    top[2 * TILE_COLUMNS] = lanes.s2, top[3 * TILE_COLUMNS] = lanes.s3;
}

INLINE void put_in_plane(const PlanePair pair, int x, int y, vsample lanes) {
    const sample values[LANES] = {lanes.s0, lanes.s1, lanes.s2, lanes.s3};
    const bool passes_through = pair.passthrough >> (x & (pair.step - 1)) & 1;
    FOR_EACH_LANE(lane) {
        if (x >= pair.out.width || y + lane >= pair.out.height) continue;
        ROW(sample, pair.out, y + lane)[x] =
            passes_through ? ROW(sample, pair.in, y + lane)[x] : values[lane] << STORED_SHIFT;
    }
}

// Runs one stage on the tile. `left` and `top` are the margins that are no longer valid, and grow
// by the stage's radius.
#define RUN_STAGE(index, radius_x, radius_y, ring_rows)                                            \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    if (index > 0) {                                                                               \
        repeat_edge_rows(tiles[index % 2], pair, origin);                                          \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
    }                                                                                              \
    left += radius_x * MAX_STEP, top += radius_y;                                                  \
    FOR_EACH_IN_GROUP(item, (TILE_COLUMNS - 2 * left) * ((TILE_ROWS - 2 * top + LANES - 1) / LANES)) { \
        const int columns = TILE_COLUMNS - 2 * left;                                               \
        const int column = left + item % columns, row = top + item / columns * LANES;              \
        const int x = origin.x + column, y = origin.y + row;                                       \
        if (is_beyond(pair, x, y)) continue;                                                       \
        const int source = max(clamped_column(pair, x) - origin.x, left);                          \
        const Window w = {tiles[index % 2] + row * TILE_COLUMNS + source, pair.step,               \
                          ARGUMENTS_##index};                                                      \
        const vsample result = stage##index(w);                                                    \
        if (index == STAGES - 1) put_in_plane(pair, x, y, result);                                 \
        else put_in_tile(tiles[(index + 1) % 2] + row * TILE_COLUMNS + column, result);            \
    }

// The planes are stacked in the grid, and `grid_rows` holds the rows of work-groups that each
// takes.
kernel void stencil(PLANE_PAIRS) {
    local sample tiles[STAGES > 1 ? 2 : 1][TILE_SIZE];
    int index = 0, tile_row = get_group_id(1);
    if (tile_row >= grid_rows.x) index = 1, tile_row -= grid_rows.x;
    if (index == 1 && tile_row >= grid_rows.y) index = 2, tile_row -= grid_rows.y;
    const PlanePair pair = PLANE_PAIR(index);

    for (int part = 0; part < GROUP_ROWS / OUTPUT_ROWS; part++) {
        const Origin origin = {(int)get_group_id(0) * OUTPUT_COLUMNS - HALO_X,
                               tile_row * GROUP_ROWS + part * OUTPUT_ROWS - RADIUS_Y};
        if (OUTPUT_ROWS < GROUP_ROWS) barrier(CLK_LOCAL_MEM_FENCE);
        fetch(tiles[0], pair, origin);
        int left = 0, top = 0;
        EACH_STAGE(RUN_STAGE)
    }
}
