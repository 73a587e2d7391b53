// Interpolates the samples between four sides, whose columns and rows are in `sides` in the order
// left, top, right, bottom. A side counts by its weight over its distance.
INLINE void POINTWISE(private vint *v, int x, int y, const Plane in, int4 sides, float4 weights,
                      int shows_outline) {
    vsample result = TO(SAMPLE, v[0]);
    if (!LIKELY(y <= sides.s1 || y >= sides.s3 || x + LANES - 1 <= sides.s0 || x >= sides.s2)) {
        float left = 0, right = 0;
        vfloat top = 0, bottom = 0;
        UNROLL for (int i = -1; i <= 1; i++) {
            left += SAMPLE_AT(sample, in, sides.s0, y + i);
            right += SAMPLE_AT(sample, in, sides.s2, y + i);
            top += TO(float, load(in, x + i, sides.s1));
            bottom += TO(float, load(in, x + i, sides.s3));
        }
        const vint to_left = x + lane_numbers() - sides.s0, to_right = sides.s2 - sides.s0 - to_left;
        const vfloat of_left = weights.s0 / TO(float, vmax(to_left, (vint)(1)));
        const vfloat of_right = weights.s2 / TO(float, vmax(to_right, (vint)(1)));
        const float of_top = weights.s1 / (y - sides.s1), of_bottom = weights.s3 / (sides.s3 - y);
        const vfloat sum = left * of_left + right * of_right + top * of_top + bottom * of_bottom;
        const vint mean = TO(int, sum / (3.0f * (of_left + of_right + (of_top + of_bottom))) + 0.5f);

        const vint to_side = vmin(vmin(to_left, to_right), (vint)(min(y - sides.s1, sides.s3 - y)));
        result = TO(SAMPLE, to_side > shows_outline ? mean : to_side > 0 ? (vint)(0) : v[0]);
    }
    v[0] = TO(int, result);
}
