// Non-local means. For each offset in the search window, a tile's squared differences are summed
// over patches by sliding down the columns and then along the rows.
//
// PATCH is a patch's radius and `search` the search window's, and `padded` has a margin of both. A
// patch whose squared differences sum to `d` has the weight exp2(d * falloff), or 0 from `cutoff`
// on.

#include "denoise/similarity.cl"

#define SPAN (2 * PATCH + 1)

// The result is scaled to 8-bit units, so that a patch's sum fits 32 bits at any depth.
INLINE vuint squared_difference(global const sample *own, int offset) {
    const vuint difference =
        TO(uint, READ(SAMPLE, global, own)) - TO(uint, READ(SAMPLE, global, own + offset));
    const int shift = 2 * (DEPTH - 8);
    return (difference * difference + (1u << shift) / 2) >> shift;
}

INLINE vfloat weight_at(vuint distance, float falloff, int cutoff) {
    const vint d = TO(int, distance);
    return d < cutoff ? power_of_two(TO(float, d) * falloff) : (vfloat)(0.0f);
}

#if CPU_SCHEDULE

#include "running_total.cl"

#define VECTORS (TILE_WIDTH / LANES)
#define COLUMN_VECTORS ((TILE_WIDTH + 2 * PATCH + LANES - 1) / LANES)

typedef struct {
    vfloat weights, values;
} Sums;

typedef struct {
    global const sample *corner;  // The top left of the first sample's patch.
    int stride, width, height;
    Sums sums[TILE_HEIGHT][VECTORS];
} Tile;

INLINE void add_offset(Tile *tile, int offset, float falloff, int cutoff) {
    const int stride = tile->stride, width = tile->width;
    const int count = (width + 2 * PATCH + LANES - 1) / LANES;
    vuint columns[COLUMN_VECTORS];
    for (int i = 0; i < count; i++) columns[i] = 0;
    for (int y = 0; y < SPAN - 1; y++) {
        global const sample *row = tile->corner + y * stride;
        for (int i = 0; i < count; i++) columns[i] += squared_difference(row + i * LANES, offset);
    }

    // `totals[x]` adds up the columns before `x`.
    uint storage[(COLUMN_VECTORS + 2) * LANES] __attribute__((aligned(64))) = {0};
    uint *totals = storage + LANES - 1;
    for (int y = 0; y < tile->height; y++) {
        global const sample *first = tile->corner + y * stride, *last = first + (SPAN - 1) * stride;
        vuint before = 0;
        for (int i = 0; i < count; i++) {
            const vuint column = columns[i] + squared_difference(last + i * LANES, offset);
            columns[i] = column - squared_difference(first + i * LANES, offset);
            const vuint total = running_total(column);
            WRITE(uint, private, totals + 1 + i * LANES, before + total);
            before += LAST_LANE(total);
        }
        global const sample *candidates = first + PATCH * stride + PATCH + offset;
        Sums *sums = tile->sums[y];
        for (int x = 0; x < width; x += LANES, sums++) {
            const vuint distance =
                READ(uint, private, totals + x + SPAN) - READ(uint, private, totals + x);
            const vfloat weight = weight_at(distance, falloff, cutoff);
            sums->weights += weight;
            sums->values += weight * TO(float, READ(SAMPLE, global, candidates + x));
        }
    }
}

kernel void nlmeans(PLANE(out), PLANE(padded), int search, float falloff, int cutoff) {
    OPEN(out); OPEN(padded);
    const int left = get_global_id(0) * TILE_WIDTH, top = get_global_id(1) * TILE_HEIGHT;
    Tile tile;
    tile.corner = ROW(sample, padded, top + search) + left + search;
    tile.stride = padded.stride / (int)sizeof(sample);
    tile.width = min(TILE_WIDTH, out.width - left);
    tile.height = min(TILE_HEIGHT, out.height - top);
    for (int y = 0; y < tile.height; y++) {
        for (int i = 0; i < VECTORS; i++) tile.sums[y][i].weights = tile.sums[y][i].values = 0.0f;
    }
    for (int dy = -search; dy <= search; dy++) {
        for (int dx = -search; dx <= search; dx++) {
            add_offset(&tile, dy * tile.stride + dx, falloff, cutoff);
        }
    }
    for (int y = 0; y < tile.height; y++) {
        for (int x = 0; x < tile.width; x += LANES) {
            const Sums sums = tile.sums[y][x / LANES];
            store(out, left + x, top + y, rounded(sums.values / sums.weights));
        }
    }
}

#else

// A work-group computes one tile. For each offset, its items first sum a column each, of the tile
// and of the patches' margins. After a barrier, each takes a run of RUN samples along one row
// instead, and keeps their sums in registers. A group with too few items for all the runs goes
// through its tile in parts.
#define RUN TILE_HEIGHT
#define GROUP_ITEMS FITTED_GROUP(GROUP_WIDTH)
#define PART_HEIGHT (GROUP_ITEMS < TILE_HEIGHT ? GROUP_ITEMS : TILE_HEIGHT)
#define PART_WIDTH (GROUP_ITEMS / PART_HEIGHT * RUN)
#define MAX_COLUMNS (GROUP_ITEMS == GROUP_WIDTH ? GROUP_WIDTH : PART_WIDTH + 2 * PATCH)

// A spare word in each row avoids bank conflicts in local memory.
typedef struct {
    uint columns[PART_HEIGHT][MAX_COLUMNS + 1];
    sample candidates[PART_HEIGHT][MAX_COLUMNS + 4 / sizeof(sample)];
} Part;

// `own` is the top of the column's first patch.
INLINE void sum_column(local Part *part, int column, global const sample *own, int stride, int offset) {
    uint sum = 0;
    for (int y = 0; y < SPAN - 1; y++) sum += squared_difference(own + y * stride, offset);
    UNROLL for (int y = 0; y < PART_HEIGHT; y++) {
        sum += squared_difference(own + (y + SPAN - 1) * stride, offset);
        part->columns[y][column] = sum;
        part->candidates[y][column] = own[(y + PATCH) * stride + offset];
        sum -= squared_difference(own + y * stride, offset);
    }
}

// Computes the `width` by PART_HEIGHT samples from (left, top) on.
INLINE void denoise_part(local Part *part, const Plane out, const Plane padded, int left, int top,
                         int width, int search, float falloff, int cutoff) {
    const int item = get_local_id(0), row = item % PART_HEIGHT, start = item / PART_HEIGHT * RUN;
    const int stride = padded.stride / (int)sizeof(sample);
    global const sample *corner = ROW(sample, padded, top + search) + left + search;
    float weights[RUN], values[RUN];
    UNROLL for (int i = 0; i < RUN; i++) weights[i] = values[i] = 0.0f;

    const int diameter = 2 * search + 1;
    for (int candidate = 0; candidate < diameter * diameter; candidate++) {
        const int offset = (candidate / diameter - search) * stride + candidate % diameter - search;
        for (int first = 0; first < MAX_COLUMNS; first += GROUP_ITEMS) {
            const int column = first + item;
            if (column < width + 2 * PATCH) sum_column(part, column, corner + column, stride, offset);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (start < width) {
            uint distance = 0;
            for (int i = 0; i < SPAN - 1; i++) distance += part->columns[row][start + i];
            UNROLL for (int i = 0; i < RUN; i++) {
                distance += part->columns[row][start + i + SPAN - 1];
                const float weight = weight_at(distance, falloff, cutoff);
                weights[i] += weight;
                values[i] += weight * part->candidates[row][start + i + PATCH];
                distance -= part->columns[row][start + i];
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    if (start >= width || top + row >= out.height) return;
    UNROLL for (int i = 0; i < RUN; i++) {
        const int x = left + start + i;
        if (x < out.width) ROW(sample, out, top + row)[x] = rounded(values[i] / weights[i]);
    }
}

kernel void nlmeans(PLANE(out), PLANE(padded), int search, float falloff, int cutoff) {
    OPEN(out); OPEN(padded);
    local Part part;
    const int left = get_group_id(0) * TILE_WIDTH, top = get_group_id(1) * TILE_HEIGHT;
    for (int y = 0; y < TILE_HEIGHT; y += PART_HEIGHT) {
        for (int x = 0; x < TILE_WIDTH; x += PART_WIDTH) {
            const int width = min(PART_WIDTH, TILE_WIDTH - x);
            denoise_part(&part, out, padded, left + x, top + y, width, search, falloff, cutoff);
        }
    }
}

#endif
