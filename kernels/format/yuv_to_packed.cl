// Converts 8-bit YUV with half-width chroma to opaque, packed RGB of four bytes a pixel, in one
// pass and in 16-bit lanes. With PLANAR, `out` takes only red, and two more planes green and blue.
//
// `first` and `third` are the chroma planes that contribute to a pixel's first and third byte: V
// and U for RGBx. The gains are defines, so that the compiler can make `scaled` one instruction.
// Sums have five fractional bits. LEFT, RIGHT, ABOVE and BELOW are the weights, in quarters, that a
// chroma sample's pixels give its neighbours. Where they are 0, the compiler drops the work.

#define scaled(v, gain) TO(short, TO(int, v) * (gain) >> 16)

// `is_inside` says that the vector is away from the row's ends. It then needs no bounds check, and
// the loop has no calls that would spill registers.
INLINE vshort fetch(const Plane plane, int x, int y, bool is_inside) {
    if (!is_inside) return TO(short, load(plane, x, y));
    return TO(short, READ(uchar, global, ROW(uchar, plane, clamp_index(y, plane.height)) + x));
}

// Two vectors of samples that follow each other in a row.
typedef struct {
    vshort at[2];
} Pair;

INLINE Pair zipped(vshort evens, vshort odds) {
    vshort low = evens, high = evens;
    low.even = evens.lo, low.odd = odds.lo;
    high.even = evens.hi, high.odd = odds.hi;
    const Pair pair = {{low, high}};
    return pair;
}

// Upsamples chroma horizontally, scaled by 4.
INLINE Pair upsample_row(const Plane plane, int x, int y, bool is_inside) {
    const vshort own = fetch(plane, x, y, is_inside);
    vshort evens = own * (short)(4 - LEFT), odds = own * (short)(4 - RIGHT);
    if (LEFT) evens += fetch(plane, x - 1, y, is_inside) * (short)LEFT;
    if (RIGHT) odds += fetch(plane, x + 1, y, is_inside) * (short)RIGHT;
    return zipped(evens, odds);
}

// Interpolates vertically, `quarters` of the way from `own` to `other`. Returns the difference from
// neutral chroma, scaled by 256.
INLINE vshort toward(vshort own, vshort other, ushort quarters) {
    const ushort weight = 16 * quarters;
    const vushort sum = TO(ushort, own) * (ushort)(64 - weight) + TO(ushort, other) * weight;
    return TO(short, sum ^ (ushort)0x8000);
}

INLINE vshort as_byte(vshort sum) {
    return vclamp(sum >> 5, (vshort)(0), (vshort)(255));
}

// Each lane of `halves` holds two bytes of the pixels from `x` on.
INLINE void store_pixels(const Plane out, int x, int y, const Pair halves, bool is_inside) {
    UNROLL for (int i = 0; i < 2; i++) {
        const int start = 4 * x + 2 * LANES * i;
        if (is_inside || (EXTENSIONS && start + 2 * LANES <= out.width)) {
            WRITE(short, global, (global short *)(ROW(uchar, out, y) + start), halves.at[i]);
            continue;
        }
        const Pair bytes = zipped(halves.at[i], halves.at[i] >> 8);
        if (start < out.width) store(out, start, y, TO(uchar, bytes.at[0]));
        if (start + LANES < out.width) store(out, start + LANES, y, TO(uchar, bytes.at[1]));
    }
}

typedef struct {
    Plane out, out_green, out_blue, luma, first, third;
} Conversion;

INLINE void store_component(const Plane plane, int x, int y, vshort sum, bool is_inside) {
    PREFETCH(ROW(uchar, plane, y + VSUB) + x);
    if (is_inside) WRITE(uchar, global, ROW(uchar, plane, y) + x, TO(uchar, as_byte(sum)));
    else if (x < plane.width) store(plane, x, y, TO(uchar, as_byte(sum)));
}

INLINE void convert_block(const Conversion conv, int x, int y, bool is_inside) {
    const Pair own_a = upsample_row(conv.first, x, y, is_inside);
    const Pair own_c = upsample_row(conv.third, x, y, is_inside);
    UNROLL for (int row = 0; row < VSUB; row++) {
        const int line = y * VSUB + row, quarters = VSUB == 1 ? 0 : row ? BELOW : ABOVE;
        if (!is_inside && line >= conv.out.height) break;
        const Pair near_a = quarters ? upsample_row(conv.first, x, y + 2 * row - 1, is_inside) : own_a;
        const Pair near_c = quarters ? upsample_row(conv.third, x, y + 2 * row - 1, is_inside) : own_c;
        PREFETCH(ROW(uchar, conv.luma, line + VSUB) + 2 * x);
        UNROLL for (int i = 0; i < 8 * LANES * !PLANAR; i += 64) PREFETCH(ROW(uchar, conv.out, line) + 8 * x + 1024 + i);
        UNROLL for (int i = 0; i < 2; i++) {
            const vshort a = toward(own_a.at[i], near_a.at[i], quarters);
            const vshort c = toward(own_c.at[i], near_c.at[i], quarters);
            const vshort luma = (fetch(conv.luma, 2 * x + i * LANES, line, is_inside) - (short)128) * (short)256;
            const vshort gray = scaled(luma, LUMA_GAIN) + (short)OFFSET;
            const vshort green = gray + (scaled(a, FIRST_IN_GREEN) + scaled(c, THIRD_IN_GREEN));
            const vshort first = gray + scaled(a, FIRST_GAIN), third = gray + scaled(c, THIRD_GAIN);
#if PLANAR
            store_component(conv.out, 2 * x + i * LANES, line, first, is_inside);
            store_component(conv.out_green, 2 * x + i * LANES, line, green, is_inside);
            store_component(conv.out_blue, 2 * x + i * LANES, line, third, is_inside);
#else
            const vshort low = as_byte(first) | as_byte(green) << 8, high = as_byte(third) | (short)0xff00;
            store_pixels(conv.out, 2 * x + i * LANES, line, zipped(low, high), is_inside);
#endif
        }
    }
}

INLINE void convert_frame(const Conversion conv) {
    FOR_EACH_VECTOR(x, y, conv.first) {
        const bool is_inside = (x > 0 || !LEFT) && 2 * (x + LANES) + (RIGHT > 0) <= conv.luma.width &&
                               (y + 1) * VSUB <= conv.luma.height;
        if (EXTENSIONS && is_inside) convert_block(conv, x, y, true);
        else convert_block(conv, x, y, false);
    }
}

#if PLANAR
kernel void yuv_to_planar(PLANE(out), PLANE(green), PLANE(blue), PLANE(luma), PLANE(first), PLANE(third)) {
    OPEN(out); OPEN(green); OPEN(blue); OPEN(luma); OPEN(first); OPEN(third);
    const Conversion conv = {out, green, blue, luma, first, third};
    convert_frame(conv);
}
#else
kernel void yuv_to_packed(PLANE(out), PLANE(luma), PLANE(first), PLANE(third)) {
    OPEN(out); OPEN(luma); OPEN(first); OPEN(third);
    const Conversion conv = {out, out, out, luma, first, third};
    convert_frame(conv);
}
#endif
