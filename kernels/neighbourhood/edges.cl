// An edge detector's stencil: the gradient's magnitude, times SCALE, plus DELTA, rounded down.
// MIDDLE is the weight of the middle row or column of a 3x3 operator. If it is not defined, the
// operator is FFmpeg's `roberts`.

#if DEPTH > 10
#define SLOPE int
#else
#define SLOPE short
#endif
#define RISE(x0, y0, x1, y1) (TO(SLOPE, AT(x1, y1)) - TO(SLOPE, AT(x0, y0)))

INLINE vsample STENCIL(const Window w) {
#ifdef MIDDLE
    const JOIN(v, SLOPE) falling = RISE(-1, -1, 1, 1), rising = RISE(-1, 1, 1, -1);
    const vfloat first = TO(float, falling + rising + (SLOPE)(MIDDLE) * RISE(-1, 0, 1, 0));
    const vfloat second = TO(float, falling - rising + (SLOPE)(MIDDLE) * RISE(0, -1, 0, 1));
#else
    const vfloat first = TO(float, RISE(-1, -1, 0, -1)), second = TO(float, RISE(-1, 0, 0, 0));
#endif
    // The root is taken lane by lane, because `sqrt` accepts no vector of more than 16 lanes.
    float lengths[LANES];
    WRITE(float, private, lengths, first * first + second * second);
    FOR_EACH_LANE(lane) lengths[lane] = sqrt(lengths[lane]);
    return floored(READ(float, private, lengths) * SCALE + DELTA);
}

#undef SLOPE
#undef RISE
