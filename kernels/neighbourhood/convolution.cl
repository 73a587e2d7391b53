// A convolution stencil, summed in lanes of type SUM. The host defines EACH_WEIGHT(X, TAP) to call
// X(weight, taps) for each distinct non-zero weight, where `taps` is a TAP(dx, dy) for each offset
// that has this weight.
//
// With SHIFT the result is (sum + OFFSET) >> SHIFT, and otherwise sum * GAIN + BIAS, rounded.

#define TAP(dx, dy) +TO(SUM, AT(dx, dy))
#define ADD_WEIGHTED(weight, taps) sum += (SUM)(weight) * (taps);

INLINE vsample STENCIL(const Window w) {
    JOIN(v, SUM) sum = 0;
    EACH_WEIGHT(ADD_WEIGHTED, TAP)
#if !defined(SHIFT)
    return rounded(TO(float, sum) * GAIN + BIAS);
#elif CAN_OVERFLOW
    return saturated(SUM, (sum + (SUM)(OFFSET)) >> SHIFT);
#else
    return TO(SAMPLE, (sum + (SUM)(OFFSET)) >> SHIFT);
#endif
}

#undef TAP
#undef ADD_WEIGHTED
