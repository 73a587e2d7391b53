// Converts packed RGB of four bytes a pixel to 8-bit YUV in one pass. Chroma is half as wide as
// luma, and sited left.
//
// A 32-bit lane holds two 16-bit numbers, so that one addition sums two components at once.

typedef struct {
    vint outer;  // The first and third bytes.
    vint green;
} SplitPixels;

#if CPU_SCHEDULE
COLD
#else
INLINE
#endif
vint pixels_by_lane(global const uchar *row, int x, int width) {
    int pixels[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        global const uchar *pixel = row + 4 * clamp_index(x + lane, width);
        pixels[lane] = pixel[0] | pixel[1] << 8 | pixel[2] << 16;
    }
    return READ(int, private, pixels);
}

INLINE vint load_pixels(const Plane plane, int x, int y, bool is_inside) {
    global const uchar *row = ROW(uchar, plane, clamp_index(y, plane.height));
#if EXTENSIONS
    if (is_inside || (x >= 0 && x <= plane.width / 4 - LANES)) return READ(int, global, row + 4 * x);
#endif
    return pixels_by_lane(row, x, plane.width / 4);
}

INLINE SplitPixels split_pixels(vint pixels) {
    const SplitPixels result = {pixels & 0xff00ff, pixels >> 8 & 0xff};
    return result;
}

// `gains` holds the gains for `outer`, the gain for `green` and the offset, all scaled by 2^shift.
INLINE vsample weighted(SplitPixels pixels, int4 gains, int shift) {
    const vint sum = pair_products(pixels.outer, (vint)(gains.x)) +
                     pair_products(pixels.green, (vint)(gains.y));
    return saturated(int, (sum + gains.z) >> shift);
}

typedef struct {
    Plane luma, u, v, in;
    int4 to_luma, to_u, to_v;
} Conversion;

// `is_inside` says that the vector is away from the row's ends. It then needs no bounds check, and
// the loop has no calls that would spill registers.
INLINE void put(const Plane plane, int x, int y, vsample samples, bool is_inside) {
    if (is_inside) WRITE(uchar, global, ROW(uchar, plane, y) + x, samples);
    else if (x < plane.width) store(plane, x, y, samples);
}

// Filters the pixels from `x` on vertically for chroma row `y`, with the weights 1 3 3 1, or with a
// single 8 if VSUB is 1. With `has_luma`, it also stores the luma of the pixels that it loads.
INLINE SplitPixels vertical_sum(const Conversion conv, int x, int y, bool has_luma, bool is_inside) {
    SplitPixels sum = split_pixels((vint)(0));
    UNROLL for (int row = 1 - VSUB; row < 2 * VSUB - 1; row++) {
        const bool is_own = row >= 0 && row < VSUB;
        const int line = y * VSUB + row, weight = VSUB == 1 ? 8 : is_own ? 3 : 1;
        const SplitPixels pixels = split_pixels(load_pixels(conv.in, x, line, is_inside));
        sum.outer += pixels.outer * weight, sum.green += pixels.green * weight;
        if (has_luma && is_own && line < conv.luma.height) {
            put(conv.luma, x, line, weighted(pixels, conv.to_luma, 15), is_inside);
        }
    }
    return sum;
}

// Filters horizontally with the weights 1 2 1, around the even lanes of `own`. `before` holds the
// same pixels, starting one column earlier.
INLINE vint horizontal_sum(const vint *before, const vint *own) {
    return EVENS(int, before[0] + 2 * own[0], before[1] + 2 * own[1]) + ODDS(int, own[0], own[1]);
}

INLINE void convert_block(const Conversion conv, int x, int y, bool is_inside) {
    vint outer[4], green[4];
    UNROLL for (int i = 0; i < 4; i++) {
        const SplitPixels sum = vertical_sum(conv, 2 * x + i % 2 * LANES - i / 2, y, i < 2, is_inside);
        outer[i] = sum.outer, green[i] = sum.green;
    }
    const SplitPixels sum = {horizontal_sum(outer + 2, outer), horizontal_sum(green + 2, green)};
    put(conv.u, x, y, weighted(sum, conv.to_u, 20), is_inside);
    put(conv.v, x, y, weighted(sum, conv.to_v, 20), is_inside);
}

kernel void packed_to_yuv(PLANE(luma), PLANE(u), PLANE(v), PLANE(in), int4 to_luma, int4 to_u, int4 to_v) {
    OPEN(luma); OPEN(u); OPEN(v); OPEN(in);
    const Conversion conv = {luma, u, v, in, to_luma, to_u, to_v};
    FOR_EACH_VECTOR(x, y, u) {
        if (EXTENSIONS && x > 0 && 2 * (x + LANES) <= luma.width) convert_block(conv, x, y, true);
        else convert_block(conv, x, y, false);
    }
}
