// Paints `colour` on a plane, or inverts it if `colour` is negative. `opacities` has a row for each
// different row of the drawing, and `rows` says which each row of the plane takes, or -1 for none.
INLINE void POINTWISE(private vint *v, int x, int y, const Plane opacities, global const int *rows,
                      int colour) {
    vsample result = TO(SAMPLE, v[0]);
    if (rows[y] >= 0) {
        const vuchar opacity = LOAD(uchar, opacities, x, rows[y]);
        const vsample paint = colour < 0 ? (sample)PEAK - result : (vsample)((sample)colour);
#if DEPTH == 8
        // This divides by 255 exactly, in 16-bit lanes.
        const vushort weight = TO(ushort, opacity);
        const vushort sum = TO(ushort, paint) * weight + TO(ushort, result) * (weight ^ (ushort)255) + (ushort)128;
        result = TO(SAMPLE, (sum + (sum >> 8)) >> 8);
#else
        const vuint weight = TO(uint, opacity);
        result = TO(SAMPLE, (TO(uint, paint) * weight + TO(uint, result) * (255u - weight) + 127u) / 255u);
#endif
    }
    v[0] = TO(int, result);
}
