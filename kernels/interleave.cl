// The reverse of deinterleave.cl. The parts from INPUTS on are padding, such as the x of RGBx, and
// have all their bits set.
INLINE void POINTWISE(private vint *v, int x, int y, const Plane out) {
    const int bits = 8 * sizeof(sample);
    UNROLL for (int i = 0; i < PARTS; i++) v[i] = i < INPUTS ? v[i] << SHIFT : (vint)((1 << bits) - 1);
#if EXTENSIONS && defined(GROUP)
    const Plane groups = {out.first_row, out.stride, out.width / PARTS, out.height};
    vuint group = 0;
    UNROLL for (int i = 0; i < PARTS; i++) group |= TO(uint, v[i]) << i * bits;
    STORE(GROUP, groups, x, y, TO(GROUP, group));
#else
    sample mixed[PARTS * LANES], apart[PARTS * LANES];
    UNROLL for (int i = 0; i < PARTS; i++) WRITE(SAMPLE, private, apart + i * LANES, TO(SAMPLE, v[i]));
    UNROLL for (int i = 0; i < PARTS * LANES; i++) mixed[i] = apart[i % PARTS * LANES + i / PARTS];
    UNROLL for (int i = 0; i < PARTS; i++) {
        const int start = x * PARTS + i * LANES;
        if (start < out.width) store(out, start, y, READ(SAMPLE, private, mixed + i * LANES));
    }
#endif
}
