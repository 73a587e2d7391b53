// Conversions that change the chroma subsampling, or go between YUV and RGB.

#include "colour.cl"

INLINE vfloat lerp(vfloat from, vfloat to, float fraction) {
    return from + (to - from) * fraction;
}

// ---- Upsampling ----

// Upsamples one row of chroma horizontally. Each pixel blends its own chroma sample with the nearer
// neighbour, which has the weight `near.x` if it is to the left and `near.y` if to the right.
INLINE Patch upsampled_row(const Plane plane, int x, int y, float2 near) {
    const vfloat own = load_as_float(plane, x, y);
    Patch patch;
#if HSUB == 1
    patch.at[0][0] = own;
#else
    patch.at[0][0] = lerp(own, load_as_float(plane, x - 1, y), near.x);
    patch.at[0][1] = lerp(own, load_as_float(plane, x + 1, y), near.y);
#endif
    return patch;
}

// `near.z` and `near.w` are the weights of the neighbours above and below.
INLINE Patch upsampled(const Plane plane, int x, int y, float4 near) {
    Patch patch = upsampled_row(plane, x, y, near.xy);
#if VSUB == 2
    const Patch above = upsampled_row(plane, x, y - 1, near.xy);
    const Patch below = upsampled_row(plane, x, y + 1, near.xy);
    UNROLL for (int column = 0; column < HSUB; column++) {
        const vfloat own = patch.at[0][column];
        patch.at[0][column] = lerp(own, above.at[0][column], near.z);
        patch.at[1][column] = lerp(own, below.at[0][column], near.w);
    }
#endif
    return patch;
}

kernel void upsample_chroma(PLANE(out), PLANE(in), float4 near, float2 gain_offset) {
    OPEN(out); OPEN(in);
    FOR_EACH_VECTOR(x, y, in) {
        Patch patch = upsampled(in, x, y, near);
        FOR_EACH_IN_PATCH(row, column)
            patch.at[row][column] = patch.at[row][column] * gain_offset.x + gain_offset.y;
        store_patch(out, x, y, patch);
    }
}

kernel void to_rgb(PICTURE(out), PICTURE(in), float4 near, float16 map) {
    OPEN_PICTURE(out); OPEN_PICTURE(in);
    FOR_EACH_VECTOR(x, y, in.second) {
        const Patch luma = load_patch(in.first, x, y);
        const Patch u = upsampled(in.second, x, y, near), v = upsampled(in.third, x, y, near);
        Patch red, green, blue;
        FOR_EACH_IN_PATCH(row, column) {
            const Pixels yuv = {luma.at[row][column], u.at[row][column], v.at[row][column]};
            const Pixels rgb = mapped(map, yuv);
            red.at[row][column] = rgb.first;
            green.at[row][column] = rgb.second;
            blue.at[row][column] = rgb.third;
        }
        store_patch(out.first, x, y, red);
        store_patch(out.second, x, y, green);
        store_patch(out.third, x, y, blue);
    }
}

// ---- Downsampling ----
//
// `siting` is a chroma sample's offset from the first of its pixels, in x and in y: 0 if it is
// co-sited and 0.5 if it is centred. The filter is bilinear.

// The weights, in eighths, that halve an axis. They apply to the samples 2i - 1 to 2i + 2.
INLINE int4 eighths(float siting) {
    return siting > 0.0f ? (int4)(1, 3, 3, 1) : (int4)(2, 4, 2, 0);
}

// A type that holds 64 times a sample.
#if DEPTH > 10
#define SUM uint
#else
#define SUM ushort
#endif
typedef JOIN(v, SUM) vsum;

// Downsamples the columns from `x` on vertically, for chroma row `y`. The result is scaled by 8.
INLINE vsum downsampled_vertically(const Plane plane, int x, int y, int4 weights) {
#define TAP(dy, weight) TO(SUM, load(plane, x, y * VSUB + (dy))) * (SUM)(weight)
#if VSUB == 1
    return TAP(0, 8);
#else
    return TAP(-1, weights.x) + TAP(0, weights.y) + TAP(1, weights.z) + TAP(2, weights.w);
#endif
#undef TAP
}

INLINE vfloat downsampled(const Plane plane, int x, int y, float2 siting) {
    const int4 vertical = eighths(siting.y);
#if HSUB == 1
    return TO(float, downsampled_vertically(plane, x, y, vertical)) * (1.0f / 8);
#else
    const int4 horizontal = eighths(siting.x);
    const vsum a = downsampled_vertically(plane, 2 * x - 1, y, vertical);
    const vsum b = downsampled_vertically(plane, 2 * x - 1 + LANES, y, vertical);
    const vsum c = downsampled_vertically(plane, 2 * x + 1, y, vertical);
    const vsum d = downsampled_vertically(plane, 2 * x + 1 + LANES, y, vertical);
    const vsum sum =
        EVENS(SUM, a, b) * (SUM)horizontal.x + ODDS(SUM, a, b) * (SUM)horizontal.y +
        EVENS(SUM, c, d) * (SUM)horizontal.z + ODDS(SUM, c, d) * (SUM)horizontal.w;
    return TO(float, sum) * (1.0f / 64);
#endif
}

kernel void downsample_chroma(PLANE(out), PLANE(in), float2 siting, float2 gain_offset) {
    OPEN(out); OPEN(in);
    FOR_EACH_VECTOR(x, y, out) {
        store_floats(out, x, y, downsampled(in, x, y, siting) * gain_offset.x + gain_offset.y);
    }
}

kernel void rgb_to_chroma(PLANE(u), PLANE(v), PICTURE(in), float2 siting, float16 map) {
    OPEN(u); OPEN(v); OPEN_PICTURE(in);
    FOR_EACH_VECTOR(x, y, u) {
        const Pixels rgb = {
            downsampled(in.first, x, y, siting),
            downsampled(in.second, x, y, siting),
            downsampled(in.third, x, y, siting),
        };
        store_floats(u, x, y, weighted(map.s4567, rgb));
        store_floats(v, x, y, weighted(map.s89ab, rgb));
    }
}
