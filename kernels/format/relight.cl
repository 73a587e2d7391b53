// Changes a picture in linear light: its primaries, its transfer function and, if HAS_TONE is 1,
// its range of brightness. `Relight` on the host describes the steps.

#include "colour.cl"
#include "format/transfer.cl"

INLINE vfloat brightest_of(Pixels p) {
    return at_least(vmax(vmax(p.first, p.second), p.third), 1e-12f);
}

#if HAS_TONE
// Moves pixels toward the gray of their own luminance: those that are brighter than `desaturation`,
// unless that is 0, and with COMPRESSES_GAMUT those near or beyond the gamut's edge.
INLINE Pixels desaturated(Pixels p, float4 to_luma, float desaturation) {
    const vfloat luma = at_least(weighted(to_luma, p), 1e-9f);
    vfloat kept = 1.0f;
    if (desaturation > 0.0f) kept = desaturation / at_least(luma, desaturation);
#if COMPRESSES_GAMUT
    const vfloat distance = at_least(luma - vmin(vmin(p.first, p.second), p.third), 1e-9f);
    const vfloat excess = at_least(distance - luma * (1 - GAMUT_MARGIN), 0.0f);
    kept *= 1.0f - excess * excess / ((excess + luma * GAMUT_MARGIN) * distance);
#endif
    const vfloat gray = luma - luma * kept;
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
#endif

kernel void relight(PICTURE(out), PICTURE(in), float16 to_rgb, float4 decode, float16 matrix, float4 encode,
                    float2 limits, float16 to_codes
#if HAS_TONE
                    , float4 to_luma, float desaturation, global const float *gains, float16 after_tone
#endif
) {
    OPEN_PICTURE(out); OPEN_PICTURE(in);
    FOR_EACH_VECTOR(x, y, in.second) {
        Block block;
        load_block(&block, in, x, y);
        // Each step runs over the whole block, so that the CPU can overlap the pixels' long
        // dependency chains.
        FOR_EACH_PIXEL(n) {
            const Pixels signal = mapped(to_rgb, PIXEL(block, n));
            PIXEL(block, n).first = light_of(signal.first, decode, limits);
            PIXEL(block, n).second = light_of(signal.second, decode, limits);
            PIXEL(block, n).third = light_of(signal.third, decode, limits);
        }
        FOR_EACH_PIXEL(n) {
            Pixels light = mapped(matrix, PIXEL(block, n));
#if HAS_TONE
            if (COMPRESSES_GAMUT || desaturation > 0.0f) light = desaturated(light, to_luma, desaturation);
            const vfloat gain = gain_for(brightest_of(light), gains);
            light.first *= gain, light.second *= gain, light.third *= gain;
            if (HAS_MATRIX_AFTER_TONE) light = mapped(after_tone, light);
#endif
            PIXEL(block, n) = light;
        }
        FOR_EACH_PIXEL(n) {
            const Pixels light = PIXEL(block, n);
            const vfloat toe = brightest_of(light) * TOE;
            PIXEL(block, n).first = signal_of(light.first, toe, encode, limits);
            PIXEL(block, n).second = signal_of(light.second, toe, encode, limits);
            PIXEL(block, n).third = signal_of(light.third, toe, encode, limits);
        }
        store_block(out, x, y, block, to_codes);
    }
}
