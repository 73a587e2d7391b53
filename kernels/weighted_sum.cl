// A weighted sum of up to four planes. With fewer than four, the last weight is an offset.
INLINE void POINTWISE(private vint *v, int x, int y, float4 weights) {
    vfloat sum = INPUTS > 3 ? TO(float, v[3]) * weights.w + 0.5f : (vfloat)(weights.w + 0.5f);
    if (INPUTS > 2) sum += TO(float, v[2]) * weights.z;
    if (INPUTS > 1) sum += TO(float, v[1]) * weights.y;
    v[0] = as_code(TO(float, v[0]) * weights.x + sum);
}
