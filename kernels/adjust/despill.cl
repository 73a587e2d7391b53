// The spill is the positive part of R, G and B, summed by `weights`. Each of the three gets it added
// by its `gains`, and the fourth result is an alpha that falls as the spill rises.
INLINE void POINTWISE(private vint *v, int x, int y, float4 weights, float4 gains) {
    const vfloat r = TO(float, v[0]), g = TO(float, v[1]), b = TO(float, v[2]);
    const vfloat spill = vmax(r * weights.x + g * weights.y + b * weights.z, (vfloat)(0.0f));
    v[0] = as_code(r + 0.5f + spill * gains.x);
    v[1] = as_code(g + 0.5f + spill * gains.y);
    v[2] = as_code(b + 0.5f + spill * gains.z);
    v[3] = as_code(PEAK + 0.5f - spill);
}
