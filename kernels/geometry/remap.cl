// Fetches each sample from the position that a map gives, for one plane or for two of the same
// size. A map's entry holds the row in its high 16 bits and the column in its low 16 bits.

INLINE vsample mapped(const Plane in, vuint entries, int fill) {
    const vint x = TO(int, entries & 0xffffu), y = TO(int, entries >> 16);
    int offsets[LANES];
    WRITE(int, private, offsets, x < in.width ? y * in.stride + x * (int)sizeof(sample) : (vint)(0));
    // Most maps are smooth, so later rows of the output need the rows below these.
    PREFETCH(in.first_row + offsets[0] + 2 * in.stride);
    sample samples[LANES];
    FOR_EACH_LANE(lane) samples[lane] = *(global const sample *)(in.first_row + offsets[lane]);
    return TO(SAMPLE, x < in.width ? TO(int, READ(SAMPLE, private, samples)) : (vint)(fill));
}

INLINE vuint entries_at(const Plane map, int x, int y) {
    PREFETCH(ROW(uint, map, y + 1) + x);
    return LOAD(uint, map, x, y);
}

kernel void remap_one(PLANE(out), PLANE(in), PLANE(map), int fill) {
    OPEN(out); OPEN(in); OPEN(map);
    FOR_EACH_VECTOR(x, y, out) store(out, x, y, mapped(in, entries_at(map, x, y), fill));
}

kernel void remap_two(PLANE(out0), PLANE(out1), PLANE(in0), PLANE(in1), PLANE(map), int fill0, int fill1) {
    OPEN(out0); OPEN(out1); OPEN(in0); OPEN(in1); OPEN(map);
    FOR_EACH_VECTOR(x, y, out0) {
        const vuint entries = entries_at(map, x, y);
        store(out0, x, y, mapped(in0, entries, fill0));
        store(out1, x, y, mapped(in1, entries, fill1));
    }
}
