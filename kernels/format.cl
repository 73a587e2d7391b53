// Conversions that change the size of chroma, or the family.
//
// `siting` holds how far a chroma sample lies from the first of its pixels, across and down: 0 or
// 0.5. Chroma is resampled with a triangle.

#include "colour.cl"

INLINE vfloat between(vfloat from, vfloat to, float share) {
    return from + (to - from) * share;
}

// ---- Enlarging ----

// The chroma under the pixels of one row: their own sample, drawn toward a neighbour.
INLINE Patch enlarged_row(const Plane plane, int x, int y, float siting) {
    const vfloat own = load_as_float(plane, x, y);
    Patch patch;
#if ACROSS == 1
    patch.at[0][0] = own;
#else
    patch.at[0][0] = between(own, load_as_float(plane, x - 1, y), siting * 0.5f);
    patch.at[0][1] = between(own, load_as_float(plane, x + 1, y), 0.5f - siting * 0.5f);
#endif
    return patch;
}

INLINE Patch enlarged(const Plane plane, int x, int y, float2 siting) {
    Patch patch = enlarged_row(plane, x, y, siting.x);
#if DOWN == 2
    const Patch above = enlarged_row(plane, x, y - 1, siting.x);
    const Patch below = enlarged_row(plane, x, y + 1, siting.x);
    UNROLL for (int column = 0; column < ACROSS; column++) {
        const vfloat own = patch.at[0][column];
        patch.at[0][column] = between(own, above.at[0][column], siting.y * 0.5f);
        patch.at[1][column] = between(own, below.at[0][column], 0.5f - siting.y * 0.5f);
    }
#endif
    return patch;
}

kernel void enlarge(PLANE(out), PLANE(in), float2 siting, float2 line) {
    OPEN(out); OPEN(in);
    FOR_EACH_VECTOR(x, y, in) {
        Patch patch = enlarged(in, x, y, siting);
        FOR_EACH_PLACE(row, column) patch.at[row][column] = patch.at[row][column] * line.x + line.y;
        store_patch(out, x, y, patch);
    }
}

kernel void to_rgb(PICTURE(out), PICTURE(in), float2 siting, float16 map) {
    OPEN_PICTURE(out); OPEN_PICTURE(in);
    FOR_EACH_VECTOR(x, y, in.second) {
        const Patch luma = load_patch(in.first, x, y);
        const Patch u = enlarged(in.second, x, y, siting), v = enlarged(in.third, x, y, siting);
        Patch red, green, blue;
        FOR_EACH_PLACE(row, column) {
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

// ---- Shrinking ----

// Eight times the triangle's weights, for four samples from the one before the pair.
INLINE int4 eighths(float siting) {
    return siting > 0.0f ? (int4)(1, 3, 3, 1) : (int4)(2, 4, 2, 0);
}

// Eight times the mean down the columns from x on, for the chroma row y.
INLINE vushort shrunk_down(const Plane plane, int x, int y, int4 weights) {
#define TAP(dy, weight) TO(ushort, load(plane, x, y * DOWN + (dy))) * (ushort)(weight)
#if DOWN == 1
    return TAP(0, 8);
#else
    return TAP(-1, weights.x) + TAP(0, weights.y) + TAP(1, weights.z) + TAP(2, weights.w);
#endif
#undef TAP
}

// Sums of 64 times a sample fit 16 bits, since subsampled formats have at most 10.
INLINE vfloat shrunk(const Plane plane, int x, int y, float2 siting) {
    const int4 down = eighths(siting.y);
#if ACROSS == 1
    return TO(float, shrunk_down(plane, x, y, down)) * (1.0f / 8);
#else
    const int4 across = eighths(siting.x);
    const vushort a = shrunk_down(plane, 2 * x - 1, y, down);
    const vushort b = shrunk_down(plane, 2 * x - 1 + LANES, y, down);
    const vushort c = shrunk_down(plane, 2 * x + 1, y, down);
    const vushort d = shrunk_down(plane, 2 * x + 1 + LANES, y, down);
    const vushort sum =
        EVENS(ushort, a, b) * (ushort)across.x + ODDS(ushort, a, b) * (ushort)across.y +
        EVENS(ushort, c, d) * (ushort)across.z + ODDS(ushort, c, d) * (ushort)across.w;
    return TO(float, sum) * (1.0f / 64);
#endif
}

kernel void shrink(PLANE(out), PLANE(in), float2 siting, float2 line) {
    OPEN(out); OPEN(in);
    FOR_EACH_VECTOR(x, y, out) {
        store_result(out, x, y, as_result(shrunk(in, x, y, siting) * line.x + line.y));
    }
}

kernel void rgb_to_chroma(PLANE(u), PLANE(v), PICTURE(in), float2 siting, float16 map) {
    OPEN(u); OPEN(v); OPEN_PICTURE(in);
    FOR_EACH_VECTOR(x, y, u) {
        const Pixels rgb = {
            shrunk(in.first, x, y, siting),
            shrunk(in.second, x, y, siting),
            shrunk(in.third, x, y, siting),
        };
        store_result(u, x, y, as_result(weighted(map.s4567, rgb)));
        store_result(v, x, y, as_result(weighted(map.s89ab, rgb)));
    }
}

kernel void rgb_to_luma(PLANE(out), PICTURE(in), float16 map) {
    OPEN(out); OPEN_PICTURE(in);
    FOR_EACH_VECTOR(x, y, out) {
        const Pixels rgb = {
            load_as_float(in.first, x, y),
            load_as_float(in.second, x, y),
            load_as_float(in.third, x, y),
        };
        store_result(out, x, y, as_result(weighted(map.s0123, rgb)));
    }
}
