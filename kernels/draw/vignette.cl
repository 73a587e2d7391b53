// Scales each input about `neutral` by the fourth power of a cosine, or by its reciprocal.
//
// `step` is the pixels in a sample. `lens` holds the centre, and what a distance along each axis is
// multiplied by. `falloff` holds the squared distance past which all is dark, and the squared angle
// for each unit of squared distance.
INLINE void POINTWISE(private vint *v, int x, int y, int2 step, float4 lens, float2 falloff,
                      int is_backward, int dithers, float neutral) {
    const vint column = x + lane_numbers();
    const vfloat dx = TO(float, TO(int, (TO(float, column * step.x) - lens.s0) * lens.s2));
    const float dy = (int)((y * step.y - lens.s1) * lens.s3);
    const vfloat distance2 = dx * dx + dy * dy, angle2 = distance2 * falloff.y;

    // The cosine's series needs no square root, and is exact enough up to a right angle.
    vfloat cosine = 1.0f / 40320 - angle2 * (1.0f / 3628800);
    cosine = 1.0f + angle2 * (-0.5f + angle2 * (1.0f / 24 + angle2 * (-1.0f / 720 + angle2 * cosine)));
    vfloat gain = distance2 > falloff.x ? (vfloat)(0.0f) : cosine * cosine * (cosine * cosine);
    if (is_backward) gain = 1.0f / vmax(gain, (vfloat)(1.0f / 256));

    // The multipliers are those of the R2 sequence, which spreads the thresholds evenly.
    const vint threshold = dithers ? column * 49471 + y * 37345 >> 10 & 63 : (vint)(32);
    const vfloat offset = neutral + TO(float, threshold) * (1.0f / 64);
    UNROLL for (int i = 0; i < INPUTS; i++) v[i] = as_code((TO(float, v[i]) - neutral) * gain + offset);
}
