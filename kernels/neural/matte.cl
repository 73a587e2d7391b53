#include "neural/widened.cl"

// Takes the first component, and gives how much of each pixel is the person's. `fits` has the gains and
// the offset that make a mask of the components, and `ramp` is where the mask fades in.
INLINE void POINTWISE(private vint *v, int x, int y, const Plane fits, const Plane second, const Plane third,
                      int row_shift, float scale, float2 ramp) {
    vfloat codes[3] = {TO(float, v[0]), load_as_float(second, x / HSUB, y >> row_shift),
                       load_as_float(third, x / HSUB, y >> row_shift)};
    vfloat sum = 0.0f;
    UNROLL for (int component = 0; component < 3; component++) {
        vfloat repeated = codes[component];
        if (HSUB == 2 && component > 0) repeated.even = codes[component].lo, repeated.odd = codes[component].lo;
        sum += repeated * load_widened(fits, component, x, y, scale);
    }
    const vfloat mask = sum * (1.0f / PEAK) + load_widened(fits, 3, x, y, scale);
    const vfloat part = vclamp((mask - ramp.x) * (1.0f / (ramp.y - ramp.x)), (vfloat)(0.0f), (vfloat)(1.0f));
    v[0] = as_code(part * part * (3.0f - 2.0f * part) * PEAK + 0.5f);
}
