// The `finish` that separable.cl needs for `unsharp`: it adds a multiple of each sample's
// difference from its blur.

#ifdef SHIFT

// The blur is `sum >> SHIFT`, rounded, and the amount is `args.x + args.y / 65536`. Both parts fit
// a short, so that 8-bit video needs no wider lanes.
#define FINISH_ARGS int2

#if DEPTH > 10
#define DETAIL int
#else
#define DETAIL short
#endif
typedef JOIN(v, DETAIL) vdetail;

INLINE vsample finish(JOIN(v, SUM) sum, vsample centre, FINISH_ARGS args) {
    const vdetail value = TO(DETAIL, centre);
    const vdetail detail = value - TO(DETAIL, (sum + (SUM)(1u << (SHIFT - 1))) >> SHIFT);
    const vdetail fraction =
        TO(DETAIL, TO(int, detail) * TO(int, (vdetail)((DETAIL)args.y)) >> 16);
    return saturated(DETAIL, value + detail * (DETAIL)args.x + fraction);
}

#else

#define FINISH_ARGS float

INLINE vsample finish(vfloat blur, vsample centre, FINISH_ARGS amount) {
    const vfloat value = TO(float, centre);
    return rounded(value + (value - blur) * amount);
}

#endif
