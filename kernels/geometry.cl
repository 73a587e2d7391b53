// Kernels that move samples without changing them, for `hflip`, `crop` and `pad`.

kernel void mirror(PLANE(out), PLANE(in)) {
    OPEN(out); OPEN(in);
    FOR_EACH_VECTOR(x, y, out) {
        PREFETCH(ROW(sample, in, y + 2) + x);
        sample forward[LANES], backward[LANES];
        WRITE(SAMPLE, private, forward, load(in, in.width - LANES - x, y));
        FOR_EACH_LANE(lane) backward[lane] = forward[LANES - 1 - lane];
        store(out, x, y, READ(SAMPLE, private, backward));
    }
}

// Copies `in` so that its top left lands at `corner` of `out`, and sets the rest of `out` to
// `fill`.
kernel void place(PLANE(out), PLANE(in), int2 corner, int fill) {
    OPEN(out); OPEN(in);
    const vsample background = (vsample)((sample)fill);
    FOR_EACH_VECTOR(x, y, out) {
        const int row = y - corner.y;
#if CPU_SCHEDULE
        // The vectors that lie wholly inside both planes are copied without a check.
        if (row >= 0 && row < in.height && x >= corner.x) {
            for (const int last = min(out.width, corner.x + in.width) - LANES; x <= last; x += LANES) {
                PREFETCH(ROW(sample, in, row + 2) + x - corner.x);
                const vsample v = READ(SAMPLE, global, ROW(sample, in, row) + x - corner.x);
                WRITE(SAMPLE, global, ROW(sample, out, y) + x, v);
            }
            if (x == out.width) break;
        }
#endif
        const int column = x - corner.x;
        vsample v = background;
        if (row >= 0 && row < in.height && column > -LANES && column < in.width) {
            v = load(in, column, row);
            if (!LIKELY(column >= 0 && column <= in.width - LANES)) {
                const vsample lane = TO(SAMPLE, lane_numbers());
                v = lane < (vsample)((sample)max(-column, 0)) ? background : v;
                v = lane < (vsample)((sample)min(in.width - column, LANES)) ? v : background;
            }
        }
        store(out, x, y, v);
    }
}
