// A strip of one plane through every stage, a row at a time, so that nothing leaves the cache.

#include "stencil.cl"

#define DECLARE_RING(index, across, down, ring_rows) \
    sample ring##index[ring_rows * RING_STRIDE] __attribute__((aligned(64)));
#define LIST_RING(index, across, down, ring_rows) {ring##index, ring_rows},

INLINE bool is_needed(int y, int first, int end, int height) {
    return y >= 0 && y >= first && y < end && y < height;
}

INLINE void repeat_ends(private sample *row, int width, int step, int reach) {
    for (int pixel = 0; pixel < reach; pixel++) {
        // A count that the compiler cannot know would become a call to memcpy.
        UNROLL for (int part = 0; part < 4; part++) {
            if (part >= step) break;
            row[part - (pixel + 1) * step] = row[part];
            row[width + pixel * step + part] = row[width - step + part];
        }
    }
}

// Puts back the components that are not to be filtered.
RARE void restore_kept(const Job job, int y) {
    const vint is_kept = (vint)(job.kept) >> (lane_numbers() & (job.step - 1)) & 1;
    const vsample mask = TO(SAMPLE, -is_kept & (PEAK << STORED_SHIFT));
    for (int x = 0; x < job.out.width; x += LANES) {
        store(job.out, x, y, (load(job.in, x, y) & mask) | (load(job.out, x, y) & ~mask));
    }
}

// On entry, `y` is the row that this stage's ring has just been given. The stage makes the row
// that this completes, if the later stages, which reach `ahead` rows, need it for this strip.
#define RUN_STAGE(index, across, down, ring_rows)                                    \
    if (is_needed(y, top - ahead, bottom + ahead, in.height)) {                      \
        repeat_ends(ring_row(rings[index], y), in.width, job.step, across);          \
    }                                                                                \
    y -= down, ahead -= down;                                                        \
    if (is_needed(y, top - ahead, bottom + ahead, in.height)) {                      \
        for (long x = 0; x < in.width; x += LANES) {                                 \
            const Window w = {rings[index], x, job.step, y, in.height};              \
            const vsample result = stage##index(w);                                  \
            if (index == 0) PREFETCH(coming + x);                                    \
            if (index == STAGES - 1) store(job.out, x, y, result << STORED_SHIFT);   \
            else WRITE(SAMPLE, private, ring_row(rings[index + 1], y) + x, result);  \
        }                                                                            \
    }

INLINE void run_strip(const Job job, int strip, int strips) {
    EACH_STAGE(DECLARE_RING)
    const Ring rings[] = {EACH_STAGE(LIST_RING) {0, 0}};
    const Plane in = job.in;
    const int top = in.height * strip / strips, bottom = in.height * (strip + 1) / strips;

    for (int fetched = max(top - REACH_DOWN, 0); fetched < bottom + REACH_DOWN; fetched++) {
        int y = fetched, ahead = REACH_DOWN;
        if (y < in.height) {
            private sample *row = ring_row(rings[0], y);
            for (int x = 0; x < in.width; x += LANES) {
                WRITE(SAMPLE, private, row + x, load(in, x, y) >> STORED_SHIFT);
            }
        }
        global const sample *coming = ROW(sample, in, clamped(y + 2, in.height));
        EACH_STAGE(RUN_STAGE)
        if (job.kept && y >= top) restore_kept(job, y);
    }
}

// Every work-item takes its share of each plane, which keeps the threads equally busy.
kernel void stencil(JOBS) {
    for (int index = 0; index < jobs; index++) {
        run_strip(JOB(index), get_global_id(1), shares.x);
    }
}
