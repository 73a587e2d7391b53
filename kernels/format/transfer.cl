// Transfer functions, between signals and linear light. The host defines DECODE and ENCODE as one
// of these kinds. HDR's light is in units of 100 nits.
#define POWER 1
#define PIECEWISE 2
#define PQ 3
#define HLG 4

#define bits_of JOIN(as_int, LANES)
#define from_bits JOIN(as_float, LANES)
#define at_least(v, minimum) vmax(v, (vfloat)(minimum))

#if CPU_SCHEDULE

// These are polynomials, accurate to about 1e-7, or to 1e-4 if they are rough. Their arguments and
// results must be normal floats.

INLINE vfloat logarithm(vfloat v, bool is_rough) {
    const int root_of_half = 0x3f3504f3;
    const vint exponent = (bits_of(v) - root_of_half) >> 23;
    const vfloat t = from_bits(bits_of(v) - exponent * (1 << 23)) - 1.0f, square = t * t;
    if (is_rough) return TO(float, exponent) + t * ((1.44176023f - 0.724904751f * t) + square * (0.517518067f - 0.329635481f * t));
    const vfloat low = (1.44269499f - 0.721352931f * t) + square * (0.480916708f - 0.360225182f * t);
    const vfloat high = (0.287288882f - 0.249271822f * t) + square * (0.232652579f - 0.142759734f * t);
    return TO(float, exponent) + t * (low + square * square * high);
}

INLINE vfloat exponential(vfloat v, bool is_rough) {
    const vint biased = TO(int, v + 127.5f);
    const vfloat t = v - TO(float, biased - 127), square = t * t;
    if (is_rough) return from_bits(biased << 23) * (1.0f + t * (0.693282993f + t * (0.242211385f + 0.0550087575f * t)));
    const vfloat high = (0.240221075f + 0.0555035711f * t) + square * (0.00967603192f + 0.00133908634f * t);
    return from_bits(biased << 23) * ((1.00000008f + 0.693147188f * t) + square * high);
}

#else
#define logarithm(v, is_rough) native_log2(v)
#define exponential(v, is_rough) native_exp2(v)
#endif

#define log_2(v) logarithm(v, false)
#define exp_2(v) exponential(v, false)

INLINE vfloat power(vfloat v, float exponent) {
    return exp_2(log_2(v) * exponent);
}

// As `power`, for the last step, whose error nothing magnifies.
INLINE vfloat last_power(vfloat v, float exponent) {
    return exponential(logarithm(v, OUT_DEPTH == 8) * exponent, OUT_DEPTH == 8);
}

// Gives `magnitude`, which is not negative, the sign of `v`.
INLINE vfloat signed_as(vfloat magnitude, vfloat v) {
    return from_bits(bits_of(magnitude) | (bits_of(v) & INT_MIN));
}

INLINE vfloat magnitude_of(vfloat v) {
    return from_bits(bits_of(v) & INT_MAX);
}

// An SDR `curve` is its gamma, its offset, and the slope and the end of its linear segment. Its
// argument is clamped to `limits`.
INLINE vfloat light_of(vfloat signal, float4 curve, float2 limits) {
#if DECODE == POWER
    return power(at_least(signal, 1e-6f), curve.x);
#elif DECODE == PIECEWISE
    const vfloat e = vclamp(signal, (vfloat)(limits.x), (vfloat)(limits.y)), size = magnitude_of(e);
    const float gain = 1 / (1 + curve.y);
    const vfloat bright = power(size * gain + (curve.y * gain + 1e-12f), curve.x);
    return size < curve.z * curve.w ? e * (1 / curve.z) : signed_as(bright, e);
#elif DECODE == HLG
    const vfloat e = vclamp(signal, (vfloat)(1e-6f), (vfloat)(1.0f));
    const vfloat bright = (exp_2((e - 0.55991073f) * (M_LOG2E_F / 0.17883277f)) + 0.28466892f) * (1.0f / 12);
    return 10.0f * power(e <= 0.5f ? e * e * (1.0f / 3) : bright, 1.2f);
#else
    const vfloat e = vclamp(signal, (vfloat)(1e-6f), (vfloat)(1.0f));
    // This is BT.2100's PQ formula, rewritten in terms of 1 - e^(1/m2) and expanded as a series.
    // Taken literally, it loses too many digits to cancellation.
    const vfloat z = log_2(e) * (-M_LN2_F * 32 / 2523);
    const vfloat gap = z * (1.0f - z * (0.5f - z * (1.0f / 6 - z * (1.0f / 24 - z * (1.0f / 120)))));
    return 100.0f * power((0.1640625f - gap) / (0.1640625f + 18.6875f * gap), 16384.0f / 2610);
#endif
}

// The curves without a linear segment of their own get one below `toe`, which is above 0.
INLINE vfloat signal_of(vfloat light, vfloat toe, float4 curve, float2 limits) {
#if ENCODE == PIECEWISE
    const vfloat l = vclamp(light, (vfloat)(limits.x), (vfloat)(limits.y)), size = magnitude_of(l);
    const vfloat bright = last_power(at_least(size, 1e-12f), 1 / curve.x) * (1 + curve.y) - curve.y;
    return size < curve.w ? l * curve.z : signed_as(bright, l);
#else
    const vfloat l = vmax(light, toe);
#if ENCODE == POWER
    const vfloat slope = last_power(l, 1 / curve.x - 1);
#elif ENCODE == HLG
    const vfloat root = power(l * 0.1f, 1 / 2.4f) * 3.46410162f;
    const vfloat bright = log_2(at_least(root * root - 0.28466892f, 0.5f)) * (M_LN2_F * 0.17883277f) + 0.55991073f;
    const vfloat slope = (root <= 1.0f ? root * 0.5f : bright) / l;
#else
    const vfloat m = power(l * 0.01f, 2610.0f / 16384);
    const vfloat slope = power(1.0f - 0.1640625f * (1.0f - m) / (1.0f + 18.6875f * m), 2523.0f / 32) / l;
#endif
    return at_least(light, 0.0f) * slope;
#endif
}
