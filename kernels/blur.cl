// The last step of a blur, from a weighted sum to a sample.

#ifdef FRACTION_BITS

typedef int FinishArgs;

INLINE vsample finish(vushort sum, vsample centre, FinishArgs offset) {
    return TO(SAMPLE, (sum + (ushort)offset) >> FRACTION_BITS);
}

#else

// A gain and an offset, which must keep the result within 0..PEAK.
typedef float2 FinishArgs;

INLINE vsample finish(JOIN(v, SUM) sum, vsample centre, FinishArgs gain_offset) {
    return TO(SAMPLE, TO(int, TO(float, sum) * gain_offset.x + gain_offset.y));
}

#endif
