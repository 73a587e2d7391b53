// A motion-adaptive recursive filter: each frame is blended into a running average wherever its
// difference from that average looks like noise.
//
// The average and the arithmetic use 16 bits at any depth. The noise level is the mean absolute
// difference between a still sample and the average.

#include "rows.cl"

#define SPARE_BITS (16 - DEPTH)
#define RADIUS 2
#define BLOCKS (LATTICE * LATTICE)

INLINE int fine_at(const Plane in, int x, int y) {
    return (SAMPLE_AT(sample, in, x, y) & PEAK) << SPARE_BITS;
}

// Estimates one block's noise level as the smaller of a temporal and a spatial measure. Noise shows
// in both, while motion adds only to the first and texture only to the second.
INLINE int block_level(const Plane in, const Plane average, int left, int top) {
    int temporal = 0, spatial = 0;
    for (int y = top; y < top + BLOCK; y++) {
        for (int x = left; x < left + BLOCK; x++) {
            const int value = fine_at(in, x, y);
            temporal += abs(value - (int)SAMPLE_AT(ushort, average, x, y));
            const int rise_below = fine_at(in, x + 2, y + 2) - fine_at(in, x, y + 2);
            spatial += abs(rise_below - (fine_at(in, x + 2, y) - value));
        }
    }
    return min(temporal, spatial * 2 / 3) / (BLOCK * BLOCK);
}

// Runs as one work-group, which shares out the blocks. Noise is much the same in all blocks and
// moving texture is not, so the frame's level is the blocks' median, capped at 4/3 of the level one
// eighth of the way up their ranking. That ranking skips blocks without any noise, such as black
// bars.
kernel void measure_noise(PLANE(level), PLANE(in), PLANE(average)) {
    OPEN(level); OPEN(in); OPEN(average);
    local int keys[BLOCKS], sorted[BLOCKS];
    for (int first = 0; first < BLOCKS; first += FITTED_GROUP(BLOCKS)) {
        const int block = first + get_local_id(0);
        const int left = max(in.width - BLOCK - 2, 0) * (block % LATTICE) / (LATTICE - 1);
        const int top = max(in.height - BLOCK - 2, 0) * (block / LATTICE) / (LATTICE - 1);
        // The block's number breaks ties.
        keys[block] = block_level(in, average, left, top) * BLOCKS + block;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    int noiseless = 0;
    for (int first = 0; first < BLOCKS; first += FITTED_GROUP(BLOCKS)) {
        const int block = first + get_local_id(0);
        const int key = keys[block];
        int rank = noiseless = 0;
        for (int i = 0; i < BLOCKS; i++) rank += keys[i] < key, noiseless += keys[i] < BLOCKS;
        sorted[rank] = key / BLOCKS;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (get_local_id(0) > 0) return;
    const int quiet = sorted[(7 * noiseless + BLOCKS - 1) / 8];
    ROW(int, level, 0)[0] = min(sorted[BLOCKS / 2], quiet * 4 / 3);
}

// A ramp turns a measure of motion into a weight. It rises from 0 to 2^30 between two multiples of
// the noise level.
typedef struct {
    int start, length, slope;
} Ramp;

INLINE Ramp ramp(int level, int from, int to) {
    const int length = max(level * (to - from), 1);
    const Ramp result = {level * from, length, ((1 << 30) + length - 1) / length};
    return result;
}

INLINE vuint ramp_value(const Ramp ramp, vint measure) {
    const vint distance = vclamp(measure - ramp.start, (vint)(0), (vint)(ramp.length));
    return TO(uint, distance) * (uint)ramp.slope;
}

typedef struct {
    Ramp net_change, sad, sample_change;
} Ramps;

INLINE vint magnitude(vint v) {
    return vmax(v, -v);
}

INLINE vint change_at(const Plane in, const Plane average, int x, int y) {
    const vint fine = (TO(int, load(in, x, y)) & PEAK) << SPARE_BITS;
    return fine - TO(int, LOAD(ushort, average, x, y));
}

// `net_change` is the sum of the differences from the average in the window around each sample, and
// `sad` is the sum of their absolute values.
INLINE void blend(const Plane out, const Plane next, const Plane in, const Plane average,
                  int x, int y, vint net_change, vint sad, const Ramps ramps, int strength) {
    const vint change = change_at(in, average, x, y);
    vuint motion = vmax(ramp_value(ramps.net_change, magnitude(net_change)), ramp_value(ramps.sad, sad));
    motion = vmax(motion, ramp_value(ramps.sample_change, magnitude(change))) >> 22;
    const vint weight = (256 - TO(int, motion)) * strength >> 2;
    const vint fine = TO(int, LOAD(ushort, average, x, y)) + change;
    const vint blended = fine - ((change * weight + (1 << 13)) >> 14);
    STORE(ushort, next, x, y, TO(ushort, blended));
    store(out, x, y, TO(SAMPLE, (blended + (1 << SPARE_BITS) / 2) >> SPARE_BITS));
}

#if CPU_SCHEDULE

INLINE void repeat_ends(int *row, int width) {
    for (int i = 1; i <= RADIUS; i++) row[-i] = row[0], row[width - 1 + i] = row[width - 1];
}

INLINE vint row_sum(const int *row) {
    vint sum = 0;
    UNROLL for (int dx = -RADIUS; dx <= RADIUS; dx++) sum += READ(int, private, row + dx);
    return sum;
}

INLINE void add_row(int *net_changes, int *sads, const Plane in, const Plane average, int x, int y,
                    bool drops_oldest) {
    PREFETCH(ROW(sample, in, clamp_index(y + RADIUS + 1, in.height)) + x);
    PREFETCH(ROW(ushort, average, clamp_index(y + RADIUS + 1, in.height)) + x);
    const vint entering = change_at(in, average, x, y + RADIUS);
    const vint leaving = drops_oldest ? change_at(in, average, x, y - RADIUS - 1) : (vint)(0);
    WRITE(int, private, net_changes + x, READ(int, private, net_changes + x) + entering - leaving);
    WRITE(int, private, sads + x,
          READ(int, private, sads + x) + magnitude(entering) - magnitude(leaving));
}

// The window's column sums slide down the strip, so each row is added once and subtracted once.
INLINE void denoise(const Plane out, const Plane next, const Plane in, const Plane average,
                    const Ramps ramps, int strength) {
    int rows[2][MAX_WIDTH + 3 * LANES] __attribute__((aligned(64)));
    int *net_changes = rows[0] + LANES, *sads = rows[1] + LANES;
    for (int x = -LANES; x < in.width + 2 * LANES; x++) net_changes[x] = sads[x] = 0;

    const int top = get_global_id(1) * DENOISE_ROWS;
    for (int y = top - 2 * RADIUS; y < min(top + DENOISE_ROWS, in.height); y++) {
        ALONG_ROW(x, in.width, add_row(net_changes, sads, in, average, x, y, y > top))
        if (y < top) continue;
        repeat_ends(net_changes, in.width);
        repeat_ends(sads, in.width);
        ALONG_ROW(x, in.width, blend(out, next, in, average, x, y, row_sum(net_changes + x),
                                     row_sum(sads + x), ramps, strength))
    }
}

#else

INLINE void denoise(const Plane out, const Plane next, const Plane in, const Plane average,
                    const Ramps ramps, int strength) {
    FOR_EACH_VECTOR(x, y, out) {
        vint net_change = 0, sad = 0;
        UNROLL for (int dx = -RADIUS; dx <= RADIUS; dx++) {
            // Column by column, so that neighbouring lanes share these sums.
            vint column_change = 0, column_sad = 0;
            UNROLL for (int dy = -RADIUS; dy <= RADIUS; dy++) {
                const vint change = change_at(in, average, x + dx, y + dy);
                column_change += change, column_sad += magnitude(change);
            }
            net_change += column_change, sad += column_sad;
        }
        blend(out, next, in, average, x, y, net_change, sad, ramps, strength);
    }
}

#endif

// `strength` is the weight of the average in a still sample, in 256ths.
kernel void tdenoise(PLANE(out), PLANE(next), PLANE(in), PLANE(average), PLANE(level), int strength,
                     int is_fresh) {
    OPEN(out); OPEN(next); OPEN(in); OPEN(average); OPEN(level);
    const int noise = ROW(int, level, 0)[0];
    const Ramps ramps = {ramp(noise, NET_CHANGE), ramp(noise, WINDOW_SAD), ramp(noise, SAMPLE_CHANGE)};
    denoise(as_wide_as(in, out), as_wide_as(in, next), in, as_wide_as(in, average), ramps,
            is_fresh ? 0 : strength);
}
