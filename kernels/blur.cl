// The last step of a blur, from a weighted sum to a sample.

#ifdef FRACTION_BITS

typedef int Terms;

INLINE vsample finish(vushort sum, vsample centre, Terms offset) {
    return TO(SAMPLE, (sum + (ushort)offset) >> FRACTION_BITS);
}

#else

// A gain and an offset, which must keep the result within 0..PEAK.
typedef float2 Terms;

INLINE vsample finish(JOIN(v, SUM) sum, vsample centre, Terms terms) {
    return TO(SAMPLE, TO(int, TO(float, sum) * terms.x + terms.y));
}

#endif
