// Fetches each sample from the position that a map gives, for one plane or for two of the same
// size. A map's entry holds the row in its high 16 bits and the column in its low 16 bits.

INLINE sample mapped(const Plane in, uint entry, int fill) {
    const int x = entry & 0xffff, y = entry >> 16;
    return LIKELY(x < in.width) ? ROW(sample, in, y)[x] : (sample)fill;
}

kernel void remap_one(PLANE(out), PLANE(in), PLANE(map), int fill) {
    OPEN(out); OPEN(in); OPEN(map);
    FOR_EACH_VECTOR(x, y, out) ROW(sample, out, y)[x] = mapped(in, ROW(uint, map, y)[x], fill);
}

kernel void remap_two(PLANE(out0), PLANE(out1), PLANE(in0), PLANE(in1), PLANE(map), int fill0, int fill1) {
    OPEN(out0); OPEN(out1); OPEN(in0); OPEN(in1); OPEN(map);
    FOR_EACH_VECTOR(x, y, out0) {
        const uint entry = ROW(uint, map, y)[x];
        ROW(sample, out0, y)[x] = mapped(in0, entry, fill0);
        ROW(sample, out1, y)[x] = mapped(in1, entry, fill1);
    }
}
