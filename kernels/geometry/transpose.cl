// Transposes a plane, in squares of LANES x LANES samples that are transposed in registers.

INLINE void transpose_square(const Plane out, const Plane in, int x, int y, bool is_inside) {
    vsample rows[LANES], mixed[LANES];
    global const uchar *from = (global uchar *)(ROW(sample, in, y) + x);
    FOR_EACH_LANE(i) {
        rows[i] = is_inside ? READ(SAMPLE, global, (global sample *)from) : load(in, x, y + i);
        from += in.stride;
    }
    // Each perfect shuffle moves one bit of a sample's row number into its column number.
    UNROLL for (int step = 1; step < LANES; step *= 2) {
        UNROLL for (int i = 0; i < LANES / 2; i++) {
            const vsample upper = rows[i], lower = rows[i + LANES / 2];
            vsample left = upper, right = upper;
            left.even = upper.lo, left.odd = lower.lo;
            right.even = upper.hi, right.odd = lower.hi;
            mixed[2 * i] = left, mixed[2 * i + 1] = right;
        }
        FOR_EACH_LANE(i) rows[i] = mixed[i];
    }
    global uchar *to = (global uchar *)(ROW(sample, out, x) + y);
    FOR_EACH_LANE(i) {
        if (is_inside) WRITE(SAMPLE, global, (global sample *)to, rows[i]);
        else if (x + i < out.height) store(out, y, x + i, rows[i]);
        to += out.stride;
    }
}

kernel void transpose(PLANE(in), PLANE(out)) {
    OPEN(out); OPEN(in);
#if CPU_SCHEDULE
    const int left = get_global_id(1) * BAND, right = min(left + BAND, in.width);
    if (right - left < LANES || in.height < LANES) {
        for (int x = left; x < right; x++) {
            for (int y = 0; y < in.height; y++) ROW(sample, out, x)[y] = ROW(sample, in, y)[x];
        }
        return;
    }
    for (int y = 0; y < in.height; y += LANES) {
        // A CPU's hardware prefetcher predicts neither plane's accesses, since both move from row
        // to row. Four iterations fill an output cache line, so each prefetches a quarter of the
        // output rows.
        const int quarter = y / LANES % 4 * (BAND / 4);
        for (int i = 0; i < LANES; i++) PREFETCH(ROW(sample, in, y + 2 * LANES + i) + left + BAND - 1);
        for (int i = 0; i < BAND / 4; i++) PREFETCH(ROW(sample, out, left + quarter + i) + y + 6 * LANES);
        // The last squares overlap their neighbours, so that they end exactly at the plane's edges.
        for (int x = left; x < right; x += LANES) {
            transpose_square(out, in, min(x, right - LANES), min(y, in.height - LANES), true);
        }
    }
#else
    const int x = get_global_id(0) * LANES, y = get_global_id(1) * LANES;
    if (x < in.width && y < in.height) transpose_square(out, in, x, y, false);
#endif
}

// Downsamples a row horizontally by 2. The result is scaled by 4.
INLINE vint halved(const Plane in, int x, int y, int is_cosited) {
    const vsample first = load(in, 2 * x, y), second = load(in, 2 * x + LANES, y);
    const vint on = TO(int, EVENS(SAMPLE, first, second)), after = TO(int, ODDS(SAMPLE, first, second));
    if (!is_cosited) return 2 * (on + after);
    const vsample before = EVENS(SAMPLE, load(in, 2 * x - 1, y), load(in, 2 * x - 1 + LANES, y));
    return TO(int, before) + 2 * on + after;
}

// Transposed 4:2:2 chroma is subsampled vertically. This resamples it to be subsampled horizontally
// again.
kernel void resubsample(PLANE(in), PLANE(out), int is_cosited) {
    OPEN(out); OPEN(in);
    FOR_EACH_VECTOR(x, y, out) {
        const int quarters = 2 * y - !is_cosited, row = quarters >> 2, fraction = quarters & 3;
        const vint sum = halved(in, x, row, is_cosited) * (4 - fraction)
                       + halved(in, x, row + 1, is_cosited) * fraction;
        store(out, x, y, TO(SAMPLE, (sum + 8) >> 4));
    }
}
