// Halves a plane as `area` does. resample.cl gives the same result with far more work.
//
// With IS_COSITED, the plane is chroma that lies on the left of its pixels. An output sample then
// covers a quarter of the column before its 2x2 block, and only three quarters of the block's last.

#if DEPTH > 12
#define SUM uint
#else
#define SUM ushort
#endif
typedef JOIN(v, SUM) vsum;

// The even and the odd columns from `x` on, each summed over two rows.
typedef struct {
    vsum even, odd;
} Columns;

// `is_inner` says that no load needs a check.
INLINE Columns columns_at(const Plane in, int x, int y, bool is_inner) {
    Columns sums = {(vsum)(0), (vsum)(0)};
    UNROLL for (int row = y; row < y + 2; row++) {
#if EXTENSIONS && DEPTH == 8
        if (is_inner) {
            const vushort pairs = READ(ushort, global, ROW(uchar, in, row) + x);
            sums.even += pairs & (vushort)(0xff), sums.odd += pairs >> 8;
            continue;
        }
#endif
        const vsample left = load(in, x, row), right = load(in, x + LANES, row);
        sums.even += TO(SUM, EVENS(SAMPLE, left, right)), sums.odd += TO(SUM, ODDS(SAMPLE, left, right));
    }
    return sums;
}

INLINE vsample halved(const Plane in, int x, int y, bool is_inner) {
    const Columns block = columns_at(in, 2 * x, 2 * y, is_inner);
    if (!IS_COSITED) return TO(SAMPLE, (block.even + block.odd + (vsum)(2)) >> 2);
    const vsum before = columns_at(in, 2 * x - 1, 2 * y, is_inner).even;
    return TO(SAMPLE, (before - block.odd + ((block.even + block.odd + (vsum)(2)) << 2)) >> 4);
}

kernel void halve(PLANE(out), PLANE(in)) {
    OPEN(out); OPEN(in);
    FOR_EACH_VECTOR(x, y, out) {
        // A row's last vector overlaps the one before, so that it too needs no check.
        for (; CPU_SCHEDULE && x >= IS_COSITED && x < out.width && out.width > LANES; x += LANES) {
            const int left = min(x, out.width - LANES);
            PREFETCH(ROW(sample, in, 2 * y + 2) + 2 * x);
            PREFETCH(ROW(sample, in, 2 * y + 3) + 2 * x);
            WRITE(SAMPLE, global, ROW(sample, out, y) + left, halved(in, left, y, true));
        }
        if (x < out.width) store(out, x, y, halved(in, x, y, false));
    }
}
