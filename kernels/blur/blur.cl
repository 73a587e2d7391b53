// The `finish` that separable.cl needs for a plain blur: it turns a weighted sum into a sample.

#ifdef FRACTION_BITS

#define FINISH_ARGS int

INLINE vsample finish(vushort sum, vsample centre, FINISH_ARGS offset) {
    return TO(SAMPLE, (sum + (ushort)offset) >> FRACTION_BITS);
}

#else

// The arguments are a gain and an offset. The host must choose them so that results lie in 0..PEAK.
#define FINISH_ARGS float2

INLINE vsample finish(JOIN(v, SUM) sum, vsample centre, FINISH_ARGS gain_offset) {
    return TO(SAMPLE, TO(int, TO(float, sum) * gain_offset.x + gain_offset.y));
}

#endif
