// Runs the stencils stage0, stage1... one after another, on up to three planes.
//
// EACH_STAGE(X) calls X(index, reach across, reach down, rows in its ring) for each of STAGES.

#if CPU_SCHEDULE

#define DECLARE_RING(index, across, down, ring_rows) \
    sample ring##index[ring_rows * RING_STRIDE] __attribute__((aligned(64)));
#define LIST_RING(index, across, down, ring_rows) {ring##index, ring_rows},
#define ADD_REACH(index, across, down, ring_rows) +down

INLINE void repeat_ends(private sample *row, int width, int reach) {
    for (int x = 0; x < reach; x += LANES) {
        WRITE(SAMPLE, private, row - LANES - x, (vsample)(row[0]));
        WRITE(SAMPLE, private, row + width + x, (vsample)(row[width - 1]));
    }
}

// On entry, `y` is the row that this stage's ring has just been given. The stage makes the row
// that this completes, if the later stages, which reach `ahead` rows, need it for this strip.
#define RUN_STAGE(index, across, down, ring_rows)                                         \
    if (is_needed(y, top - ahead, bottom + ahead, in.height)) {                           \
        repeat_ends(ring_row(rings[index], y), in.width, across);                         \
    }                                                                                     \
    y -= down, ahead -= down;                                                             \
    if (is_needed(y, top - ahead, bottom + ahead, in.height)) {                           \
        for (int x = 0; x < in.width; x += LANES) {                                       \
            const Window w = {rings[index], x, y, in.height};                             \
            if (index == 0) PREFETCH(coming + x);                                         \
            if (index == STAGES - 1) store(out, x, y, stage##index(w));                   \
            else WRITE(SAMPLE, private, ring_row(rings[index + 1], y) + x, stage##index(w)); \
        }                                                                                 \
    }

INLINE bool is_needed(int y, int first, int end, int height) {
    return y >= 0 && y >= first && y < end && y < height;
}

INLINE void run_plane(const Plane out, const Plane in, int strips) {
    EACH_STAGE(DECLARE_RING)
    const Ring rings[] = {EACH_STAGE(LIST_RING) {0, 0}};
    const int reach = 0 EACH_STAGE(ADD_REACH);
    const int strip = get_global_id(1);
    const int top = in.height * strip / strips, bottom = in.height * (strip + 1) / strips;

    for (int fetched = max(top - reach, 0); fetched < bottom + reach; fetched++) {
        int y = fetched, ahead = reach;
        if (y < in.height) {
            private sample *row = ring_row(rings[0], y);
            for (int x = 0; x < in.width; x += LANES) WRITE(SAMPLE, private, row + x, load(in, x, y));
        }
        global const sample *coming = ROW(sample, in, clamped(y + 2, in.height));
        EACH_STAGE(RUN_STAGE)
    }
}

#else

INLINE void run_plane(const Plane out, const Plane in, int strips) {
    FOR_EACH_VECTOR(x, y, out) {
        const Window w = {in, x, y};
        store(out, x, y, stage0(w));
    }
}

#endif

// Every work-item takes its share of each plane, which keeps a CPU's threads equally busy.
kernel void stencil(PLANE(out0), PLANE(in0), PLANE(out1), PLANE(in1), PLANE(out2), PLANE(in2),
                    int planes, int strips) {
    OPEN(out0); OPEN(in0); OPEN(out1); OPEN(in1); OPEN(out2); OPEN(in2);
    Plane out = out0, in = in0;
    for (int plane = 0; plane < planes; plane++) {
        if (plane == 1) out = out1, in = in1;
        if (plane == 2) out = out2, in = in2;
        run_plane(out, in, strips);
    }
}
