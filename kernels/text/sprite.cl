// Blends a sprite of premultiplied 0xAARRGGBB pixels, placed at `corner`, into one component of the
// video. That component is subsampled by HSUB and VSUB, and its code value is the sum of the
// sprite's red, green, blue and alpha, from 0 to 1, times their `weights`.
//
// A second input is the video's own alpha, which goes up to `alpha_peak`.
INLINE void POINTWISE(private vint *v, int x, int y, const Plane sprite, int2 corner, float opacity,
                      float4 weights, int alpha_peak) {
    x = x * HSUB - corner.x, y = y * VSUB - corner.y;
    if (LIKELY(y <= -VSUB || y >= sprite.height || x <= -HSUB * LANES || x >= sprite.width)) return;

    // Each half of these lanes sums one channel over the pixels of a sample.
    vuint red_blue = 0, alpha_green = 0;
    UNROLL for (int row = 0; row < VSUB; row++) {
        const vuint left = LOAD(uint, sprite, x, y + row);
#if HSUB == 1
        red_blue += left & 0xff00ffu, alpha_green += left >> 8 & 0xff00ffu;
#else
        const vuint right = LOAD(uint, sprite, x + LANES, y + row);
        const vuint even = EVENS(uint, left, right), odd = ODDS(uint, left, right);
        red_blue += (even & 0xff00ffu) + (odd & 0xff00ffu);
        alpha_green += (even >> 8 & 0xff00ffu) + (odd >> 8 & 0xff00ffu);
#endif
    }
    const float scale = opacity / (255 * HSUB * VSUB);
    const vfloat alpha = TO(float, TO(int, alpha_green >> 16)) * scale;
    vfloat sum = TO(float, TO(int, red_blue >> 16)) * (weights.x * scale) + alpha * weights.w;
    sum += TO(float, TO(int, alpha_green & 0xffffu)) * (weights.y * scale);
    sum += TO(float, TO(int, red_blue & 0xffffu)) * (weights.z * scale);
#if INPUTS == 1
    v[0] = as_code(sum + TO(float, v[0]) * (1.0f - alpha) + 0.5f);
#else
    const vfloat through = TO(float, v[1]) * (1.0f / alpha_peak) * (1.0f - alpha);
    const vfloat seen = vmax(alpha + through, (vfloat)(1e-9f));
    v[0] = alpha > 0.0f ? as_code((sum + TO(float, v[0]) * through) / seen + 0.5f) : v[0];
#endif
}
