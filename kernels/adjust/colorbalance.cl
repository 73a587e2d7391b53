#include "adjust/intensity.cl"

// `shifts` has a row for each of the shadows, the midtones and the highlights, with what is added to
// R, G and B there, in code values.
INLINE void POINTWISE(private vint *v, int x, int y, float16 shifts, int keeps_lightness) {
    const float4 components[3] = {shifts.s048c, shifts.s159d, shifts.s26ae};
    const vfloat zero = 0.0f, one = 1.0f;
    vfloat rgb[3];
    UNROLL for (int i = 0; i < 3; i++) rgb[i] = TO(float, v[i]);
    const vfloat before = intensity(LIGHTNESS, rgb), tone = before * (SLOPE / PEAK);
    const vfloat above_shadows = vclamp(tone + (0.5f - SLOPE * BORDER), zero, one);
    const vfloat highlights = vclamp(tone + (0.5f - SLOPE * (1.0f - BORDER)), zero, one);
    const vfloat shadows = 1.0f - above_shadows, midtones = above_shadows * (1.0f - highlights);
    UNROLL for (int i = 0; i < 3; i++) {
        const float4 own = components[i];
        rgb[i] = vclamp(rgb[i] + shadows * own.x + midtones * own.y + highlights * own.z, zero, one * PEAK);
    }
    const vfloat lift = keeps_lightness ? (before - intensity(LIGHTNESS, rgb)) * 0.5f : zero;
    UNROLL for (int i = 0; i < 3; i++) v[i] = as_code(rgb[i] + lift + 0.5f);
}
