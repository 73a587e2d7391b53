// Tone-maps PQ, or HLG if that define is 1, to BT.709. Linear light is in units of 100 nits.

#include "colour.cl"

#define bits_of JOIN(as_int, LANES)
#define from_bits JOIN(as_float, LANES)
#define at_least(v, minimum) vmax(v, (vfloat)(minimum))

#if CPU_SCHEDULE

// `log_2` and `exp_2` are polynomials, accurate to about 1e-7. Their arguments and results must be
// normal floats.

INLINE vfloat log_2(vfloat v) {
    const int root_of_half = 0x3f3504f3;
    const vint exponent = (bits_of(v) - root_of_half) >> 23;
    const vfloat t = from_bits(bits_of(v) - exponent * (1 << 23)) - 1.0f, square = t * t;
    const vfloat low = (1.44269499f - 0.721352931f * t) + square * (0.480916708f - 0.360225182f * t);
    const vfloat high = (0.287288882f - 0.249271822f * t) + square * (0.232652579f - 0.142759734f * t);
    return TO(float, exponent) + t * (low + square * square * high);
}

INLINE vfloat exp_2(vfloat v) {
    const vint biased = TO(int, v + 127.5f);
    const vfloat t = v - TO(float, biased - 127), square = t * t;
    const vfloat high = (0.240221075f + 0.0555035711f * t) + square * (0.00967603192f + 0.00133908634f * t);
    return from_bits(biased << 23) * ((1.00000008f + 0.693147188f * t) + square * high);
}

#else
#define log_2 native_log2
#define exp_2 native_exp2
#endif

INLINE vfloat power(vfloat v, float exponent) {
    return exp_2(log_2(v) * exponent);
}

INLINE vfloat light_of(vfloat signal) {
    const vfloat e = vclamp(signal, (vfloat)(1e-6f), (vfloat)(1.0f));
#if HLG
    const vfloat bright = (exp_2((e - 0.55991073f) * (M_LOG2E_F / 0.17883277f)) + 0.28466892f) * (1.0f / 12);
    return 10.0f * power(e <= 0.5f ? e * e * (1.0f / 3) : bright, 1.2f);
#else
    // This is BT.2100's PQ formula, rewritten in terms of 1 - e^(1/m2) and expanded as a series.
    // Taken literally, it loses too many digits to cancellation.
    const vfloat z = log_2(e) * (-M_LN2_F * 32 / 2523);
    const vfloat gap = z * (1.0f - z * (0.5f - z * (1.0f / 6 - z * (1.0f / 24 - z * (1.0f / 120)))));
    return 100.0f * power((0.1640625f - gap) / (0.1640625f + 18.6875f * gap), 16384.0f / 2610);
#endif
}

INLINE vfloat brightest_of(Pixels p) {
    return at_least(vmax(vmax(p.first, p.second), p.third), 1e-12f);
}

// Desaturates pixels whose luminance is above `start`.
INLINE Pixels desaturated(Pixels p, float start) {
    const vfloat luma = weighted((float4)(0.2126f, 0.7152f, 0.0722f, 0.0f), p);
    const vfloat kept = start / at_least(luma, start), gray = luma - luma * kept;
    const Pixels result = {gray + p.first * kept, gray + p.second * kept, gray + p.third * kept};
    return result;
}

// Looks up the tone curve's gain. The index is the float's leading bits minus FIRST_INDEX, which
// spaces the entries logarithmically.
INLINE vfloat gain_for(vfloat light, global const float *gains) {
    int indices[LANES];
    float found[LANES];
    const vint index = (bits_of(light) >> INDEX_SHIFT) - FIRST_INDEX;
    WRITE(int, private, indices, vclamp(index, (vint)(0), (vint)(TABLE_SIZE - 1)));
    FOR_EACH_LANE(lane) found[lane] = gains[indices[lane]];
    return READ(float, private, found);
}

// Encodes linear light by the inverse of BT.1886, with a linear segment below `toe`.
INLINE vfloat signal_of(vfloat light, vfloat toe) {
    return at_least(light, 0.0f) * power(vmax(light, toe), 1 / 2.4f - 1);
}

kernel void tonemap(PICTURE(out), PICTURE(in), float16 to_rgb, float16 to_bt709, float16 to_codes,
                    float desaturation, global const float *gains) {
    OPEN_PICTURE(out); OPEN_PICTURE(in);
    FOR_EACH_VECTOR(x, y, in.second) {
        Block block;
        load_block(&block, in, x, y);
        // Each step runs over the whole block, so that the CPU can overlap the pixels' long
        // dependency chains.
        FOR_EACH_PIXEL(n) {
            const Pixels signal = mapped(to_rgb, PIXEL(block, n));
            PIXEL(block, n).first = light_of(signal.first);
            PIXEL(block, n).second = light_of(signal.second);
            PIXEL(block, n).third = light_of(signal.third);
        }
        FOR_EACH_PIXEL(n) {
            Pixels light = mapped(to_bt709, PIXEL(block, n));
            if (desaturation > 0.0f) light = desaturated(light, desaturation);
            const vfloat gain = gain_for(brightest_of(light), gains);
            PIXEL(block, n).first = light.first * gain;
            PIXEL(block, n).second = light.second * gain;
            PIXEL(block, n).third = light.third * gain;
        }
        FOR_EACH_PIXEL(n) {
            const Pixels light = PIXEL(block, n);
            const vfloat toe = brightest_of(light) * TOE;
            PIXEL(block, n).first = signal_of(light.first, toe);
            PIXEL(block, n).second = signal_of(light.second, toe);
            PIXEL(block, n).third = signal_of(light.third, toe);
        }
        store_block(out, x, y, block, to_codes);
    }
}
