// A tile of one plane through every stage, in local memory.

#include "stencil.cl"

// The picture's column and row at the tile's top left.
typedef struct {
    int x, y;
} Origin;

#define FOR_EACH_SHARE(index, count) \
    for (int index = get_local_id(0); index < (count); index += get_local_size(0))

// The nearest column inside the plane that holds the same component.
INLINE int clamped_column(const Job job, int x) {
    if (x >= 0 && x < job.in.width) return x;
    const int part = (x + HALO_ACROSS * job.step) % job.step;
    return x < 0 ? part : job.in.width - job.step + part;
}

// Whether no output of the tile depends on this place, because it lies far outside the picture.
INLINE bool is_beyond(const Job job, int x, int y) {
    return x >= job.in.width + HALO_ACROSS || y >= job.in.height + REACH_DOWN;
}

INLINE void fetch(local sample *tile, const Job job, const Origin origin) {
    FOR_EACH_SHARE(index, TILE_COLUMNS * ((TILE_ROWS + LANES - 1) / LANES)) {
        const int column = index % TILE_COLUMNS, row = index / TILE_COLUMNS * LANES;
        if (is_beyond(job, origin.x + column, origin.y + row)) continue;
        const int x = clamped_column(job, origin.x + column);
        FOR_EACH_LANE(lane) {
            const int y = clamped(origin.y + row + lane, job.in.height);
            tile[(row + lane) * TILE_COLUMNS + column] = ROW(sample, job.in, y)[x] >> STORED_SHIFT;
        }
    }
}

// The next stage must see the picture's outermost rows repeated, not the stencil of rows outside.
INLINE void repeat_edge_rows(local sample *tile, const Job job, const Origin origin) {
    if (origin.y >= 0 && origin.y + TILE_ROWS <= job.in.height) return;
    FOR_EACH_SHARE(index, TILE_COLUMNS * TILE_ROWS) {
        const int column = index % TILE_COLUMNS, y = origin.y + index / TILE_COLUMNS;
        const int nearest = clamped(y, job.in.height);
        if (y != nearest && !is_beyond(job, origin.x + column, y)) {
            tile[index] = tile[(nearest - origin.y) * TILE_COLUMNS + column];
        }
    }
}

INLINE void put_in_tile(local sample *top, vsample lanes) {
    top[0] = lanes.s0, top[TILE_COLUMNS] = lanes.s1;
    top[2 * TILE_COLUMNS] = lanes.s2, top[3 * TILE_COLUMNS] = lanes.s3;
}

INLINE void put_in_plane(const Job job, int x, int y, vsample lanes) {
    const sample values[LANES] = {lanes.s0, lanes.s1, lanes.s2, lanes.s3};
    const bool is_kept = job.kept >> (x & (job.step - 1)) & 1;
    FOR_EACH_LANE(lane) {
        if (x >= job.out.width || y + lane >= job.out.height) continue;
        ROW(sample, job.out, y + lane)[x] =
            is_kept ? ROW(sample, job.in, y + lane)[x] : values[lane] << STORED_SHIFT;
    }
}

// Each stage gives up a rim of the tile, as wide as it reaches.
#define RUN_STAGE(index, across, down, ring_rows)                                                 \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                 \
    if (index > 0) {                                                                              \
        repeat_edge_rows(tiles[index % 2], job, origin);                                          \
        barrier(CLK_LOCAL_MEM_FENCE);                                                             \
    }                                                                                             \
    left += across * MAX_STEP, top += down;                                                      \
    FOR_EACH_SHARE(item, (TILE_COLUMNS - 2 * left) * ((TILE_ROWS - 2 * top + LANES - 1) / LANES)) { \
        const int columns = TILE_COLUMNS - 2 * left;                                              \
        const int column = left + item % columns, row = top + item / columns * LANES;             \
        const int x = origin.x + column, y = origin.y + row;                                      \
        if (is_beyond(job, x, y)) continue;                                                       \
        const int source = max(clamped_column(job, x) - origin.x, left);                          \
        const Window w = {tiles[index % 2] + row * TILE_COLUMNS + source, job.step};              \
        const vsample result = stage##index(w);                                                   \
        if (index == STAGES - 1) put_in_plane(job, x, y, result);                                 \
        else put_in_tile(tiles[(index + 1) % 2] + row * TILE_COLUMNS + column, result);           \
    }

// `shares` gives the rows of work-groups that each plane takes.
kernel void stencil(JOBS) {
    local sample tiles[STAGES > 1 ? 2 : 1][TILE_SIZE];
    int index = 0, tile_row = get_group_id(1);
    if (tile_row >= shares.x) index = 1, tile_row -= shares.x;
    if (index == 1 && tile_row >= shares.y) index = 2, tile_row -= shares.y;
    const Job job = JOB(index);
    const Origin origin = {(int)get_group_id(0) * OUTPUT_COLUMNS - HALO_ACROSS,
                           tile_row * OUTPUT_ROWS - REACH_DOWN};

    fetch(tiles[0], job, origin);
    int left = 0, top = 0;
    EACH_STAGE(RUN_STAGE)
}
