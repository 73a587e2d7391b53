// Halves a plane as `area` does. resample.cl gives the same result with far more work.
//
// With IS_COSITED, the plane is chroma that lies on the left of its pixels. An output sample then
// covers a quarter of the column before its 2x2 block, and only three quarters of the block's last.
// SUM is a type that holds the sum of 16 samples.
INLINE void POINTWISE(private vint *v, int x, int y, const Plane in) {
    typedef JOIN(v, SUM) vsum;
    vsum before = 0, even = 0, odd = 0;
    x *= 2;
    UNROLL for (int row = 2 * y; row < 2 * y + 2; row++) {
        PREFETCH_BELOW(sample, in, x, row);
#if EXTENSIONS && DEPTH == 8
        if (LIKELY(x >= IS_COSITED && x <= in.width - 2 * LANES)) {
            const vushort pairs = READ(ushort, global, ROW(uchar, in, row) + x);
            even += pairs & (ushort)0xff, odd += pairs >> 8;
            if (IS_COSITED) before += READ(ushort, global, ROW(uchar, in, row) + x - 1) & (ushort)0xff;
            continue;
        }
#endif
        const vsample left = load(in, x, row), right = load(in, x + LANES, row);
        even += TO(SUM, EVENS(SAMPLE, left, right)), odd += TO(SUM, ODDS(SAMPLE, left, right));
        if (IS_COSITED) before += TO(SUM, EVENS(SAMPLE, load(in, x - 1, row), load(in, x - 1 + LANES, row)));
    }
    const vsum block = even + odd + (vsum)(2);
    v[0] = TO(int, TO(SAMPLE, IS_COSITED ? (before - odd + (block << 2)) >> 4 : block >> 2));
}
