// Converts 8-bit YUV with half-width chroma to opaque, packed RGB of four bytes a pixel, in one
// pass and in 16-bit lanes.
//
// `first` and `third` are the chroma planes that contribute to a pixel's first and third byte: V
// and U for RGBx. The gains are defines, so that the compiler can make `scaled` one instruction.
// Sums have five fractional bits.

#define scaled(v, gain) TO(short, TO(int, v) * (gain) >> 16)

// `is_inside` says that the vector is away from the row's ends. It then needs no bounds check, and
// the loop has no calls that would spill registers.
INLINE vsample fetch(const Plane plane, int x, int y, bool is_inside) {
    if (is_inside) return READ(uchar, global, ROW(uchar, plane, clamp_index(y, plane.height)) + x);
    return load(plane, x, y);
}

// Upsampled chroma, for the even and for the odd pixels of a row.
typedef struct {
    vshort at[2];
} Pair;

// Upsamples chroma horizontally, scaled by 4. `quarters` is the weight that the previous chroma
// sample has in an even pixel.
INLINE Pair upsample_row(const Plane plane, int x, int y, short quarters, bool is_inside) {
    const vshort own = TO(short, fetch(plane, x, y, is_inside));
    const Pair pair = {{
        (own << 2) + (TO(short, fetch(plane, x - 1, y, is_inside)) - own) * quarters,
        (own << 2) + (TO(short, fetch(plane, x + 1, y, is_inside)) - own) * (short)(2 - quarters),
    }};
    return pair;
}

// Interpolates vertically, `quarters` of the way from `own` to `other`. Returns the difference from
// neutral chroma, scaled by 256.
INLINE vshort toward(vshort own, vshort other, short quarters) {
    return (own - (short)512) * (short)(64 - 16 * quarters) + (other - (short)512) * (short)(16 * quarters);
}

INLINE vushort as_byte(vshort sum) {
    return TO(ushort, vclamp(sum >> 5, (vshort)(0), (vshort)(255)));
}

// Interleaves the lanes of two vectors.
INLINE void zip(vushort *a, vushort *b) {
    vushort low = *a, high = *a;
    low.even = (*a).lo, low.odd = (*b).lo;
    high.even = (*a).hi, high.odd = (*b).hi;
    *a = low, *b = high;
}

// `halves` holds the low and the high 16 bits of the even pixels, then those of the odd pixels.
INLINE void store_pixels(const Plane out, int x, int y, vushort *halves, bool is_inside) {
    zip(halves, halves + 2), zip(halves + 1, halves + 3);
    zip(halves, halves + 1), zip(halves + 2, halves + 3);
    UNROLL for (int i = 0; i < 4; i++) {
        const int start = 4 * x + 2 * LANES * i;
#if EXTENSIONS
        if (is_inside || start + 2 * LANES <= out.width) {
            WRITE(ushort, global, ROW(uchar, out, y) + start, halves[i]);
            continue;
        }
#endif
        vushort low = halves[i] & (ushort)255, high = halves[i] >> 8;
        zip(&low, &high);
        if (start < out.width) store(out, start, y, TO(uchar, low));
        if (start + LANES < out.width) store(out, start + LANES, y, TO(uchar, high));
    }
}

typedef struct {
    Plane out, luma, first, third;
    // The weights, in quarters, that a block's first pixel gives the chroma to its left and above.
    short before, above;
} Conversion;

INLINE void convert_block(const Conversion conv, int x, int y, bool is_inside) {
    const Pair own_a = upsample_row(conv.first, x, y, conv.before, is_inside);
    const Pair own_c = upsample_row(conv.third, x, y, conv.before, is_inside);
    for (int row = 0; row < VSUB && y * VSUB + row < conv.out.height; row++) {
        const int line = y * VSUB + row, near = y + (VSUB - 1) * (2 * row - 1);
        const short quarters = row ? 2 - conv.above : conv.above;
        const Pair near_a = upsample_row(conv.first, x, near, conv.before, is_inside);
        const Pair near_c = upsample_row(conv.third, x, near, conv.before, is_inside);
        const vsample left = fetch(conv.luma, 2 * x, line, is_inside);
        const vsample right = fetch(conv.luma, 2 * x + LANES, line, is_inside);
        const vsample lumas[2] = {EVENS(uchar, left, right), ODDS(uchar, left, right)};
        vushort halves[4];
        UNROLL for (int i = 0; i < 2; i++) {
            const vshort a = toward(own_a.at[i], near_a.at[i], quarters);
            const vshort c = toward(own_c.at[i], near_c.at[i], quarters);
            const vshort gray = scaled(TO(short, lumas[i]) << 7, LUMA_GAIN) + (short)OFFSET;
            const vshort green = gray + scaled(a, FIRST_IN_GREEN) + scaled(c, THIRD_IN_GREEN);
            halves[2 * i] = as_byte(gray + scaled(a, FIRST_GAIN)) | as_byte(green) << 8;
            halves[2 * i + 1] = as_byte(gray + scaled(c, THIRD_GAIN)) | (ushort)0xff00;
        }
        store_pixels(conv.out, 2 * x, line, halves, is_inside);
    }
}

kernel void yuv_to_packed(PLANE(out), PLANE(luma), PLANE(first), PLANE(third), float2 siting) {
    OPEN(out); OPEN(luma); OPEN(first); OPEN(third);
    const Conversion conv = {out, luma, first, third, (short)(siting.x * 2), (short)(siting.y * 2)};
    FOR_EACH_VECTOR(x, y, first) {
        if (EXTENSIONS && x > 0 && x + LANES < first.width) convert_block(conv, x, y, true);
        else convert_block(conv, x, y, false);
    }
}
