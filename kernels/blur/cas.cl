// Contrast-adaptive sharpening as a stencil. cas.rs explains it, and SOFTNESS.

#if DEPTH > 12
#define WHOLE int
#else
#define WHOLE short
#endif
#define OF_FOUR(pick, dx, dy) pick(pick(AT(dx, dy), AT(-dy, dx)), pick(AT(-dx, -dy), AT(dy, -dx)))
#define IN_CROSS(pick) pick(AT(0, 0), OF_FOUR(pick, 1, 0))
#define EXTREMES(pick) (TO(WHOLE, IN_CROSS(pick)) + TO(WHOLE, pick(IN_CROSS(pick), OF_FOUR(pick, 1, 1))))
#define RISE(dx, dy) (TO(WHOLE, AT(0, 0)) - TO(WHOLE, AT(dx, dy)))

INLINE vsample STENCIL(const Window w) {
    const JOIN(v, WHOLE) high = EXTREMES(vmax);
    const vfloat room = TO(float, vmin(EXTREMES(vmin), (WHOLE)(2 * PEAK + 1) - high));
    const vfloat detail = TO(float, RISE(1, 0) + RISE(-1, 0) + RISE(0, 1) + RISE(0, -1));
    // The root is taken lane by lane, because `sqrt` accepts no vector of more than 16 lanes.
    float roots[LANES];
    WRITE(float, private, roots, room * TO(float, high));
    FOR_EACH_LANE(lane) roots[lane] = sqrt(roots[lane]);
    // The divisor is above this limit unless there is no room, and then the result is the sample.
    const vfloat divisor = vmax(READ(float, private, roots) * SOFTNESS - 4.0f * room, (vfloat)(0.001f));
    return rounded(TO(float, AT(0, 0)) + detail * room / divisor);
}

#undef WHOLE
#undef OF_FOUR
#undef IN_CROSS
#undef EXTREMES
#undef RISE
