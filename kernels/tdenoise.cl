// Blends each frame into a running average, as far as its change from it looks like noise.
//
// The average holds 16 bits at any depth, and so does all the arithmetic here. The noise level is
// the mean absolute change of a sample that stands still.

#include "rows.cl"

#define SPARE_BITS (16 - DEPTH)
#define REACH 2
#define BLOCKS (LATTICE * LATTICE)

INLINE int fine_at(const Plane in, int x, int y) {
    return (SAMPLE_AT(sample, in, x, y) & PEAK) << SPARE_BITS;
}

// Noise shows both from frame to frame and within a frame. Motion adds only to the first, and
// texture only to the second.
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

// One group, with an item for each block. Noise is much the same in all of them, and moving
// texture is not, so the level is their median but at most a little above the quietest eighth's.
// That eighth leaves out blocks with no noise at all, such as black bars.
kernel void measure_noise(PLANE(level), PLANE(in), PLANE(average)) {
    OPEN(level); OPEN(in); OPEN(average);
    local int keys[BLOCKS], sorted[BLOCKS];
    const int item = get_local_id(0);
    const int left = max(in.width - BLOCK - 2, 0) * (item % LATTICE) / (LATTICE - 1);
    const int top = max(in.height - BLOCK - 2, 0) * (item / LATTICE) / (LATTICE - 1);
    // The item's number breaks ties.
    const int key = block_level(in, average, left, top) * BLOCKS + item;
    keys[item] = key;
    barrier(CLK_LOCAL_MEM_FENCE);

    int rank = 0, silent = 0;
    for (int i = 0; i < BLOCKS; i++) rank += keys[i] < key, silent += keys[i] < BLOCKS;
    sorted[rank] = key / BLOCKS;
    barrier(CLK_LOCAL_MEM_FENCE);

    const int quiet = sorted[(7 * silent + BLOCKS - 1) / 8];
    if (item == 0) ROW(int, level, 0)[0] = min(sorted[BLOCKS / 2], quiet * 4 / 3);
}

// Rises from 0 to 256 between two multiples of the noise level.
typedef struct {
    int start, length, slope;
} Ramp;

INLINE Ramp ramp(int level, int from, int to) {
    const int length = max(level * (to - from), 1);
    const Ramp result = {level * from, length, ((1 << 30) + length - 1) / length};
    return result;
}

INLINE vuint climbed(const Ramp ramp, vint measure) {
    const vint distance = vclamp(measure - ramp.start, (vint)(0), (vint)(ramp.length));
    return TO(uint, distance) * (uint)ramp.slope;
}

typedef struct {
    Ramp drift, unrest, jump;
} Ramps;

INLINE vint magnitude(vint v) {
    return vmax(v, -v);
}

INLINE vint change_at(const Plane in, const Plane average, int x, int y) {
    const vint fine = (TO(int, load(in, x, y)) & PEAK) << SPARE_BITS;
    return fine - TO(int, LOAD(ushort, average, x, y));
}

// `drift` and `unrest` add up the changes around the sample, and their magnitudes.
INLINE void blend(const Plane out, const Plane next, const Plane in, const Plane average,
                  int x, int y, vint drift, vint unrest, const Ramps ramps, int kept) {
    const vint change = change_at(in, average, x, y);
    vuint motion = vmax(climbed(ramps.drift, magnitude(drift)), climbed(ramps.unrest, unrest));
    motion = vmax(motion, climbed(ramps.jump, magnitude(change))) >> 22;
    const vint share = (256 - TO(int, motion)) * kept >> 2;
    const vint fine = TO(int, LOAD(ushort, average, x, y)) + change;
    const vint blended = fine - ((change * share + (1 << 13)) >> 14);
    STORE(ushort, next, x, y, TO(ushort, blended));
    store(out, x, y, TO(SAMPLE, (blended + (1 << SPARE_BITS) / 2) >> SPARE_BITS));
}

#if CPU_SCHEDULE

INLINE void repeat_ends(int *row, int width) {
    for (int i = 1; i <= REACH; i++) row[-i] = row[0], row[width - 1 + i] = row[width - 1];
}

INLINE vint row_sum(const int *row) {
    vint sum = 0;
    UNROLL for (int dx = -REACH; dx <= REACH; dx++) sum += READ(int, private, row + dx);
    return sum;
}

INLINE void add_row(int *drifts, int *unrests, const Plane in, const Plane average, int x, int y,
                    bool drops_oldest) {
    PREFETCH(ROW(sample, in, clamped(y + REACH + 1, in.height)) + x);
    PREFETCH(ROW(ushort, average, clamped(y + REACH + 1, in.height)) + x);
    const vint entering = change_at(in, average, x, y + REACH);
    const vint leaving = drops_oldest ? change_at(in, average, x, y - REACH - 1) : (vint)(0);
    WRITE(int, private, drifts + x, READ(int, private, drifts + x) + entering - leaving);
    WRITE(int, private, unrests + x,
          READ(int, private, unrests + x) + magnitude(entering) - magnitude(leaving));
}

// The sums of each column slide down the strip.
INLINE void denoise(const Plane out, const Plane next, const Plane in, const Plane average,
                    const Ramps ramps, int kept) {
    int rows[2][MAX_WIDTH + 3 * LANES] __attribute__((aligned(64)));
    int *drifts = rows[0] + LANES, *unrests = rows[1] + LANES;
    for (int x = -LANES; x < in.width + 2 * LANES; x++) drifts[x] = unrests[x] = 0;

    const int top = get_global_id(1) * DENOISE_ROWS;
    for (int y = top - 2 * REACH; y < min(top + DENOISE_ROWS, in.height); y++) {
        ALONG_ROW(x, in.width, add_row(drifts, unrests, in, average, x, y, y > top))
        if (y < top) continue;
        repeat_ends(drifts, in.width);
        repeat_ends(unrests, in.width);
        ALONG_ROW(x, in.width, blend(out, next, in, average, x, y, row_sum(drifts + x),
                                     row_sum(unrests + x), ramps, kept))
    }
}

#else

INLINE void denoise(const Plane out, const Plane next, const Plane in, const Plane average,
                    const Ramps ramps, int kept) {
    FOR_EACH_VECTOR(x, y, out) {
        vint drift = 0, unrest = 0;
        UNROLL for (int dx = -REACH; dx <= REACH; dx++) {
            // Column by column, so that neighbouring lanes share these sums.
            vint column_drift = 0, column_unrest = 0;
            UNROLL for (int dy = -REACH; dy <= REACH; dy++) {
                const vint change = change_at(in, average, x + dx, y + dy);
                column_drift += change, column_unrest += magnitude(change);
            }
            drift += column_drift, unrest += column_unrest;
        }
        blend(out, next, in, average, x, y, drift, unrest, ramps, kept);
    }
}

#endif

// A still sample keeps `kept` 256ths of the average.
kernel void tdenoise(PLANE(out), PLANE(next), PLANE(in), PLANE(average), PLANE(level), int kept,
                     int is_fresh) {
    OPEN(out); OPEN(next); OPEN(in); OPEN(average); OPEN(level);
    const int noise = ROW(int, level, 0)[0];
    const Ramps ramps = {ramp(noise, DRIFT), ramp(noise, UNREST), ramp(noise, JUMP)};
    denoise(as_wide_as(in, out), as_wide_as(in, next), in, as_wide_as(in, average), ramps,
            is_fresh ? 0 : kept);
}
