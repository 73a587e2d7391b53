// Takes each sample from `in`, at a position that is an affine function of its own. `map` holds
// that of the first sample, and the steps for a column and for a row, all with 16 fractional bits.
// `fraction_mask` keeps the bits that count for interpolation. Samples more than one outside `in`
// are `fill`.
kernel void rotate_plane(PLANE(out), PLANE(in), int8 map, int fraction_mask, int fill) {
    OPEN(out); OPEN(in);
    // Two neighbours are read along each axis that has two.
    const int right = in.width > 1, below = in.height > 1;
    FOR_EACH_VECTOR(x, y, out) {
        const vint u = map.s0 + y * map.s4 + (x + lane_numbers()) * map.s2;
        const vint v = map.s1 + y * map.s5 + (x + lane_numbers()) * map.s3;
        const vint is_inside = (u >> 16 >= -1) & (u >> 16 <= in.width) & (v >> 16 >= -1) & (v >> 16 <= in.height);
        const vint inner_u = vclamp(u, (vint)(0), (vint)(in.width - 1 << 16)) & (fraction_mask | ~0xffff);
        const vint inner_v = vclamp(v, (vint)(0), (vint)(in.height - 1 << 16)) & (fraction_mask | ~0xffff);
        const vint column = vmin(inner_u >> 16, (vint)(in.width - 1 - right));
        const vint row = vmin(inner_v >> 16, (vint)(in.height - 1 - below));

        int offsets[LANES];
        WRITE(int, private, offsets, row * in.stride + column * (int)sizeof(sample));
        const vfloat across = TO(float, inner_u - (column << 16)) * (1.0f / 65536);
        vfloat rows[2];
        UNROLL for (int i = 0; i < 2; i++) {
            global const uchar *start = in.first_row + i * below * in.stride;
            uint pairs[LANES];
            FOR_EACH_LANE(lane) {
                global const sample *first = (global const sample *)(start + offsets[lane]);
                pairs[lane] = first[0] | (uint)first[right] << 16;
            }
            const vuint pair = READ(uint, private, pairs);
            const vfloat first = TO(float, TO(int, pair & 0xffffu)), second = TO(float, TO(int, pair >> 16));
            rows[i] = first + (second - first) * across;
        }
        const vfloat down = TO(float, inner_v - (row << 16)) * (1.0f / 65536);
        const vint value = TO(int, rows[0] + (rows[1] - rows[0]) * down + 0.5f);
        store(out, x, y, TO(SAMPLE, is_inside ? value : (vint)(fill)));
    }
}
