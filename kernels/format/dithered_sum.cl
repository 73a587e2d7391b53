#include "dither.cl"

// As weighted_sum.cl for one plane or three, with dither.
INLINE void POINTWISE(private vint *v, int x, int y, float4 weights) {
    vfloat sum = dither(x, 1, 0, y) + (weights.w + 0.5f);
    if (INPUTS > 1) sum += TO(float, v[2]) * weights.z + TO(float, v[1]) * weights.y;
    v[0] = as_code(TO(float, v[0]) * weights.x + sum);
}
