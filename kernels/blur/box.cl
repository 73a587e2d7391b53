// The mean of a box, at a cost that does not depend on its size.
//
// Each column's sum slides down the picture: one row enters and one leaves. A strip gets its first
// sum cheaply from `blocks`, the totals of every BLOCK_ROWS rows, which a CPU reads only from a
// radius of MIN_BLOCKS_RADIUS on. Along a row, the box's sum is a prefix sum of the columns that
// enter minus those that leave.
//
// Column sums are shifted right by SHIFT bits if the box's sum would overflow otherwise.
// `gain_offset` turns the box's sum into a sample.

#include "rows.cl"
#include "running_total.cl"

INLINE vuint row_at(const Plane in, int x, int y) {
    return TO(uint, load(in, x, y));
}

kernel void box_blocks(PLANE(blocks), PLANE(in)) {
    OPEN(blocks); OPEN(in);
    FOR_EACH_VECTOR(x, block, blocks) {
        vuint sum = 0;
        for (int i = 0; i < BLOCK_ROWS; i++) sum += row_at(in, x, block * BLOCK_ROWS + i);
        STORE(uint, blocks, x, block, sum);
    }
}

INLINE vuint column_sum(const Plane in, const Plane blocks, int x, int y, int radius) {
    const int end = min(y + radius + 1, in.height);
    vuint sum = (uint)max(radius - y, 0) * row_at(in, x, 0) +
                (uint)(y + radius + 1 - end) * row_at(in, x, in.height - 1);
    int row = max(y - radius, 0);
    for (; row < end && row % BLOCK_ROWS; row++) sum += row_at(in, x, row);
    const bool has_blocks = !CPU_SCHEDULE || radius >= MIN_BLOCKS_RADIUS;
    for (; has_blocks && row + BLOCK_ROWS <= end; row += BLOCK_ROWS) {
        sum += LOAD(uint, blocks, x, row / BLOCK_ROWS);
    }
    for (; row < end; row++) sum += row_at(in, x, row);
    return sum;
}

// Returns how much a column's sum changes from row `y - 1` to row `y`.
INLINE vuint column_change(const Plane in, int x, int y, int radius) {
    return row_at(in, x, y + radius) - row_at(in, x, y - radius - 1);
}

// The shift rounds up, so that the mean of a flat picture does not fall below its value.
#define SCALED_DOWN(sum) (((sum) + ((1u << SHIFT) - 1)) >> SHIFT)

INLINE vsample mean(vuint sum, float2 gain_offset) {
    const vint value = TO(int, TO(float, TO(int, sum)) * gain_offset.x + gain_offset.y);
    return TO(SAMPLE, SHIFT ? vmin(value, (vint)(PEAK)) : value);
}

#if CPU_SCHEDULE

#define MARGIN ((MAX_RADIUS / LANES + 3) * LANES)

INLINE void slide_vertically(uint *columns, const Plane in, int x, int y, int radius) {
    PREFETCH(ROW(sample, in, clamp_index(y + radius + 1, in.height)) + x);
    const vuint sum = READ(uint, private, columns + x) + column_change(in, x, y, radius);
    WRITE(uint, private, columns + x, sum);
}

// Returns the sums of the boxes from `x` on. `before` holds the sum of the box at `x - 1`, and is
// advanced by one vector.
INLINE vuint slide_horizontally(vuint *before, const uint *columns, int x, int radius) {
    const vuint change = running_total(SCALED_DOWN(READ(uint, private, columns + x + radius)) -
                                       SCALED_DOWN(READ(uint, private, columns + x - radius - 1)));
    const vuint sums = *before + change;
    *before += LAST_LANE(change);
    return sums;
}

kernel void box(PLANE(out), PLANE(in), PLANE(blocks), int2 radius, float2 gain_offset) {
    OPEN(out); OPEN(in); OPEN(blocks);
    uint padded[MAX_WIDTH + 2 * MARGIN] __attribute__((aligned(64)));
    uint *columns = padded + MARGIN;
    const int top = get_global_id(1) * BOX_ROWS;
    for (int x = 0; x < in.width; x += LANES) {
        WRITE(uint, private, columns + x, column_sum(in, blocks, x, top - 1, radius.y));
    }

    for (int y = top; y < min(top + BOX_ROWS, in.height); y++) {
        ALONG_ROW(x, in.width, slide_vertically(columns, in, x, y, radius.y))
        const vuint first = columns[0], last = columns[in.width - 1];
        for (int x = 0; x <= radius.x + LANES; x += LANES) {
            WRITE(uint, private, columns - LANES - x, first);
            WRITE(uint, private, columns + in.width + x, last);
        }
        vuint before = 0;
        for (int x = -radius.x - 1; x < radius.x; x += LANES) {
            const vuint lanes = SCALED_DOWN(READ(uint, private, columns + x));
            before += lane_numbers() < radius.x - x ? lanes : (vuint)(0);
        }
        before = LAST_LANE(running_total(before));
        ALONG_ROW(x, out.width,
                  store(out, x, y, mean(slide_horizontally(&before, columns, x, radius.x), gain_offset)))
    }
}

#else

#define GROUP_ITEMS FITTED_GROUP(GROUP_WIDTH)

// Writes the column sums. The grid covers `blocks`, so each work-item makes BLOCK_ROWS rows.
kernel void box_vertical(PLANE(columns), PLANE(in), PLANE(blocks), int2 radius) {
    OPEN(columns); OPEN(in); OPEN(blocks);
    FOR_EACH_VECTOR(x, block, blocks) {
        const int top = block * BLOCK_ROWS;
        vuint sum = column_sum(in, blocks, x, top - 1, radius.y);
        for (int y = top; y < min(top + BLOCK_ROWS, in.height); y++) {
            sum += column_change(in, x, y, radius.y);
            STORE(uint, columns, x, y, SCALED_DOWN(sum));
        }
    }
}

// A prefix sum over the work-group. Returns the sum of `value` up to and including this work-item,
// and the sum over the whole group.
INLINE uint2 group_totals(local uint *scratch, uint value) {
    const int item = get_local_id(0);
    int buffer = 0;
    scratch[item] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int distance = 1; distance < GROUP_ITEMS; distance *= 2) {
        if (item >= distance) value += scratch[buffer + item - distance];
        buffer = GROUP_ITEMS - buffer;
        scratch[buffer + item] = value;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    const uint whole = scratch[buffer + GROUP_ITEMS - 1];
    barrier(CLK_LOCAL_MEM_FENCE);
    return (uint2)(value, whole);
}

// Turns the column sums into means. Each row takes one work-group.
kernel void box_horizontal(PLANE(out), PLANE(columns), int2 radius, float2 gain_offset) {
    OPEN(out); OPEN(columns);
    local uint scratch[2 * GROUP_ITEMS];
    const int y = get_group_id(1);
    uint before = (2 * radius.x + 1) * ROW(uint, columns, y)[0];
    // The scan starts far enough to the left that the box holds only copies of the first column.
    const int start = -((radius.x + LANES - 1) / LANES * LANES);
    for (int left = start; left < out.width; left += GROUP_ITEMS * LANES) {
        const int x = left + get_local_id(0) * LANES;
        const vuint change = running_total(LOAD(uint, columns, x + radius.x, y) -
                                           LOAD(uint, columns, x - radius.x - 1, y));
        const uint2 totals = group_totals(scratch, LAST_LANE(change));
        const vuint sum = change + (before + totals.x - LAST_LANE(change));
        if (x >= 0 && x < out.width) store(out, x, y, mean(sum, gain_offset));
        before += totals.y;
    }
}

#endif
