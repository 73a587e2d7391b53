// Blends one component of an image into the video's. The image's planes, `colour` and
// `alpha_mask`, are placed at `corner`. If the image IS_OPAQUE, the mask is not read.
//
// A second input is the video's own alpha, which goes up to `alpha_peak`.
INLINE void POINTWISE(private vint *v, int x, int y, const Plane colour, const Plane alpha_mask,
                      int2 corner, int alpha_peak, int is_behind) {
    x -= corner.x, y -= corner.y;
    vsample video = TO(SAMPLE, v[0]);
    const uint overlapping_columns = y >= 0 && y < colour.height ? colour.width + LANES - 1 : 0;
    if ((uint)(x + LANES - 1) < overlapping_columns) {
        vsample result = load(colour, x, y);
        if (!IS_OPAQUE && INPUTS == 1 && DEPTH == 8) {
            // This divides by 255 exactly, in 16-bit lanes.
            const vushort weight = TO(ushort, load(alpha_mask, x, y));
            const vushort sum = TO(ushort, result) * weight + TO(ushort, video) * (weight ^ (ushort)255) + (ushort)128;
            result = TO(SAMPLE, (sum + (sum >> 8)) >> 8);
        } else if (!IS_OPAQUE || INPUTS > 1) {
            vfloat weight = IS_OPAQUE ? (vfloat)(1.0f) : TO(float, load(alpha_mask, x, y)) * (1.0f / PEAK);
            if (INPUTS > 1) {
                const vfloat own = TO(float, v[1]) * (1.0f / alpha_peak), through = weight - weight * own;
                weight = (is_behind ? through : weight) / vmax(own + through, (vfloat)(1e-6f));
            }
            const vfloat under = TO(float, video);
            result = TO(SAMPLE, TO(int, under + (TO(float, result) - under) * weight + 0.5f));
        }
        if (!LIKELY(x >= 0 && x <= colour.width - LANES)) {
            const vsample lane = TO(SAMPLE, lane_numbers());
            const sample first = max(-x, 0), end = min(colour.width - x, LANES);
            result = (lane >= first) & (lane < end) ? result : video;
        }
        video = result;
    }
    v[0] = TO(int, video);
}
