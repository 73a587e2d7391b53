// Splits a plane that interleaves PARTS others. Each of its samples has SHIFT unused low bits.
//
// The host defines GROUP if an integer type holds one sample of each part.
INLINE void POINTWISE(private vint *v, int x, int y, const Plane in) {
#if EXTENSIONS && defined(GROUP)
    const Plane groups = {in.first_row, in.stride, in.width / PARTS, in.height};
    const vuint group = TO(uint, LOAD(GROUP, groups, x, y));
    const int bits = 8 * sizeof(sample);
    UNROLL for (int i = 0; i < PARTS; i++) v[i] = TO(int, (group >> i * bits & (1 << bits) - 1) >> SHIFT);
#else
    sample mixed[PARTS * LANES], apart[PARTS * LANES];
    UNROLL for (int i = 0; i < PARTS; i++) {
        WRITE(SAMPLE, private, mixed + i * LANES, load(in, x * PARTS + i * LANES, y) >> SHIFT);
    }
    UNROLL for (int i = 0; i < PARTS * LANES; i++) apart[i % PARTS * LANES + i / PARTS] = mixed[i];
    UNROLL for (int i = 0; i < PARTS; i++) v[i] = TO(int, READ(SAMPLE, private, apart + i * LANES));
#endif
}
