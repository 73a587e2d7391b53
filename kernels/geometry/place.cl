// Gives `in` with its top left at `corner`, and `fill` around it.
INLINE void POINTWISE(private vint *v, int x, int y, const Plane in, int2 corner, int fill) {
    x -= corner.x, y -= corner.y;
    const vsample background = (vsample)((sample)fill);
    const int columns = y >= 0 && y < in.height ? in.width : -LANES;
    vsample result = background;
    if (LIKELY(x >= 0 && x <= columns - LANES)) {
        PREFETCH_BELOW(sample, in, x, y);
        result = READ(SAMPLE, global, ROW(sample, in, y) + x);
    } else if (x > -LANES && x < columns) {
        const vsample lane = TO(SAMPLE, lane_numbers());
        const sample first = max(-x, 0), end = min(columns - x, LANES);
        result = (lane >= first) & (lane < end) ? load(in, x, y) : background;
    }
    v[0] = TO(int, result);
}
