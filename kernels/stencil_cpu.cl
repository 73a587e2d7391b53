// The stencil kernel for CPUs. A work-item takes a strip of rows through all the stages, one row at
// a time, so that intermediate rows stay in the cache. Each stage reads from its own ring buffer,
// which holds the last few rows of its input, and writes into the next stage's. With two stages of
// radius 1, fetching row y does this:
//
//            ring 0                 ring 1
//            y-2 |                  y-3 |
//            y-1 |- stage0 -.       y-2 |- stage1 -> out, row y-2
//     in ->  y   |          '---->  y-1 |
//
// Each stage lags behind the one before it by its radius. A strip therefore fetches RADIUS_Y rows
// above and below its own, and recomputes a few intermediate rows that its neighbours compute too.
//
// The rings are on the stack, so a row of more than BAND_WIDTH samples is divided into bands. A band
// is filtered as if it were a whole picture, but with a halo that is read and not written.

#include "stencil.cl"

#define DECLARE_RING(index, radius_x, radius_y, ring_rows) \
    sample ring##index[ring_rows * RING_STRIDE] __attribute__((aligned(64)));
#define LIST_RING(index, radius_x, radius_y, ring_rows) {ring##index, ring_rows},

INLINE bool is_needed(int y, int first, int end, int height) {
    return y >= 0 && y >= first && y < end && y < height;
}

INLINE void repeat_ends(private sample *row, int width, int step, int radius) {
    for (int pixel = 0; pixel < radius; pixel++) {
        // The loop has a fixed count, because the compiler would turn a variable one into a call to
        // memcpy.
        UNROLL for (int part = 0; part < 4; part++) {
            if (part >= step) break;
            row[part - (pixel + 1) * step] = row[part];
            row[width + pixel * step + part] = row[width - step + part];
        }
    }
}

// Copies the components that are not to be filtered from the input over row `y` of the output.
COLD void restore_passthrough(const PlanePair pair, int left, int y) {
    const vint passes_through = (vint)(pair.passthrough) >> (lane_numbers() & (pair.step - 1)) & 1;
    const vsample mask = TO(SAMPLE, -passes_through & (PEAK << STORED_SHIFT));
    for (int x = left; x < pair.out.width; x += LANES) {
        store(pair.out, x, y, (load(pair.in, x, y) & mask) | (load(pair.out, x, y) & ~mask));
    }
}

// Runs one stage for one row. On entry, `y` is the row that has just entered the stage's ring, and
// `halo` is the vertical radius of this and all later stages. Both drop by the stage's radius, so
// that `y` is the row whose window is now complete. That row is computed if the strip depends on
// it.
#define RUN_STAGE(index, radius_x, radius_y, ring_rows)                             \
    if (is_needed(y, top - halo, bottom + halo, in.height)) {                       \
        repeat_ends(ring_row(rings[index], y), in.width, pair.step, radius_x);      \
    }                                                                               \
    y -= radius_y, halo -= radius_y;                                                \
    if (is_needed(y, top - halo, bottom + halo, in.height)) {                       \
        const int end = index == STAGES - 1 ? pair.out.width : in.width;            \
        for (long x = index == STAGES - 1 ? left : 0; x < end; x += LANES) {        \
            const Window w = {rings[index], x, pair.step, y, in.height, ARGUMENTS_##index}; \
            const vsample result = stage##index(w);                                 \
            if (index == 0) PREFETCH(upcoming + x);                                 \
            if (index == STAGES - 1) store(pair.out, x, y, result << STORED_SHIFT); \
            else WRITE(SAMPLE, private, ring_row(rings[index + 1], y) + x, result); \
        }                                                                           \
    }

// Narrows a plane to the columns from `start` up to `end`.
INLINE Plane columns_of(Plane plane, int start, int end) {
    plane.first_row += start * (int)sizeof(sample);
    plane.width = min(end, plane.width) - start;
    return plane;
}

// Writes the columns of `pair.out` from `left` on, in one strip of rows.
INLINE void run_strip(const PlanePair pair, int left, int strip, int strips, int8 arguments) {
    EACH_STAGE(DECLARE_RING)
    const Ring rings[] = {EACH_STAGE(LIST_RING) {0, 0}};
    const Plane in = pair.in;
    const int top = in.height * strip / strips, bottom = in.height * (strip + 1) / strips;

    for (int fetched = max(top - RADIUS_Y, 0); fetched < bottom + RADIUS_Y; fetched++) {
        int y = fetched, halo = RADIUS_Y;
        if (y < in.height) {
            private sample *row = ring_row(rings[0], y);
            for (int x = 0; x < in.width; x += LANES) {
                WRITE(SAMPLE, private, row + x, load(in, x, y) >> STORED_SHIFT);
            }
        }
        global const sample *upcoming = ROW(sample, in, clamp_index(y + 2, in.height));
        EACH_STAGE(RUN_STAGE)
        if (pair.passthrough && y >= top) restore_passthrough(pair, left, y);
    }
}

// Every work-item takes one strip of each plane, which keeps the threads equally busy.
kernel void stencil(PLANE_PAIRS) {
    const int start = get_global_id(0) * BAND_WIDTH, left = start > 0 ? BAND_HALO : 0;
    for (int index = 0; index < pair_count; index++) {
        PlanePair pair = PLANE_PAIR(index);
        if (start >= pair.in.width) continue;
        pair.in = columns_of(pair.in, start - left, start + BAND_WIDTH + BAND_HALO);
        pair.out = columns_of(pair.out, start - left, start + BAND_WIDTH);
        run_strip(pair, left, get_global_id(1), grid_rows.x, arguments);
    }
}
