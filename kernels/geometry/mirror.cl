INLINE void POINTWISE(private vint *v, int x, int y, const Plane in) {
    PREFETCH_BELOW(sample, in, x, y);
    sample forward[LANES], backward[LANES];
    WRITE(SAMPLE, private, forward, load(in, in.width - LANES - x, y));
    FOR_EACH_LANE(lane) backward[lane] = forward[LANES - 1 - lane];
    v[0] = TO(int, READ(SAMPLE, private, backward));
}
