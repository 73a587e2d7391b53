#include "adjust/intensity.cl"

// `ends` holds the input's black and white points and then the output's, each for R, G, B and A. With
// MEASURES, a negative input point stands for the extreme in that component's row of `totals`.
INLINE void POINTWISE(private vint *v, int x, int y, float16 ends, int measure
#if MEASURES
                      , const Plane totals
#endif
) {
    const float4 components[4] = {ends.s048c, ends.s159d, ends.s26ae, ends.s37bf};
    vfloat in[4], out[4];
    UNROLL for (int i = 0; i < INPUTS; i++) {
        float4 own = components[i];
#if MEASURES
        own.xy = own.xy < 0.0f ? convert_float2(vload2(1, ROW(long, totals, i))) : own.xy;
#endif
        in[i] = TO(float, v[i]);
        out[i] = (in[i] - own.x) * ((own.w - own.z) / (own.y == own.x ? 1.0f : own.y - own.x)) + own.z;
    }
    if (measure != NO_INTENSITY) {
        const vfloat gain = preserving_gain(measure, in, out);
        UNROLL for (int i = 0; i < 3; i++) out[i] *= gain;
    }
    UNROLL for (int i = 0; i < INPUTS; i++) {
        v[i] = TO(int, vclamp(out[i], (vfloat)(0.0f), (vfloat)(PEAK)) + 0.5f);
    }
}
