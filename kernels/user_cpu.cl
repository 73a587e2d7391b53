// The CPU schedule of user.cl. A work-item takes a strip of rows, and goes through it in bands of
// BAND columns, so that its buffers stay in the L1 cache. Each row of a band takes three steps:
//
//   input planes
//     | clstream_decode_row    16 pixels at once: code values to `float4` colours
//   ring                       the last RING_ROWS rows, with RADIUS_X columns to each side
//     | clstream_compute_row   one pixel at a time: the user's `pixel`
//   results                    the VSUB rows that share their chroma
//     | clstream_encode        16 pixels at once: colours to code values
//   output planes
//
// `read_pixel` takes pixels within RADIUS_X and RADIUS_Y of the current one from the ring. It
// converts any other pixel from the input planes on demand, which is slower.

#define SAMPLES JOIN(SAMPLE, 16)

// PoCL splits `vload` and `vstore` into single samples, but accesses these packed structs as whole
// vectors.
typedef struct __attribute__((packed)) { SAMPLES v; } clstream_Sixteen;
typedef struct __attribute__((packed)) { JOIN(SAMPLE, 8) v; } clstream_Eight;
#define SIXTEEN(address) ((global clstream_Sixteen *)(address))->v
#define EIGHT(address) ((global clstream_Eight *)(address))->v

// Each band prefetches the next, because the hardware prefetcher does not predict accesses that
// move from row to row.
#if defined(__x86_64__) || defined(__aarch64__)
#define PREFETCH(address) __builtin_prefetch((const void *)(size_t)(address))
#else
#define PREFETCH(address) (void)0
#endif

#define FOUR_PIXELS(address) (*(private float16 *)(address))

// CPUs shuffle floats cheaply only within groups of four lanes. So a vector of one channel holds
// its 16 pixels in the order of a transposed 4x4 matrix. Samples are shuffled into and out of that
// order while they are still integers of 8 or 16 bits, by this one swizzle, which is its own
// inverse.
#define TRANSPOSED_4X4 s048c159d26ae37bf

INLINE void clstream_zip(float16 *a, float16 *b) {
    float16 low, high;
    low.even = (*a).s014589cd, low.odd = (*b).s014589cd;
    high.even = (*a).s2367abef, high.odd = (*b).s2367abef;
    *a = low, *b = high;
}

// Turns four channels of 16 pixels into 16 pixels, or back.
INLINE void clstream_transpose(float16 *v) {
    clstream_zip(v, v + 2), clstream_zip(v + 1, v + 3);
    clstream_zip(v, v + 1), clstream_zip(v + 2, v + 3);
}

INLINE float16 clstream_load(const clstream_Context *ctx, int component, int x, int y) {
    const bool is_chroma = component == 1 || component == 2;
    global const SAMPLE *row = ROW(&ctx->current, component, is_chroma ? y / VSUB : y);
    PREFETCH(row + (is_chroma ? x / HSUB : x) + BAND);
    if (!is_chroma || HSUB == 1) return convert_float16(SIXTEEN(row + x).TRANSPOSED_4X4);
    return convert_float16(EIGHT(row + (x >> 1)).s0246024613571357);
}

INLINE void clstream_decode_row(const clstream_Context *ctx, int columns, int y) {
    const int row = CLAMPED(y, 0, ctx->height - 1);
    for (int x = ctx->left - RADIUS_X; x < ctx->left + columns + RADIUS_X; x += 16) {
        private float4 *pixels = IN_RING(ctx, x, y);
        if (x < 0 || x + 16 > ctx->width) {
            for (int i = 0; i < 16; i++)
                pixels[i] = clstream_decoded(ctx, clstream_codes(ctx, &ctx->current, x + i, row));
            continue;
        }
        float16 codes[4], v[4];
        UNROLL for (int i = 0; i < 4; i++)
            codes[i] = i < COMPONENTS ? clstream_load(ctx, i, x, row) : (float16)(0.0f);
        v[0] = WEIGHTED(ctx->decode.s0123, codes[0], codes[1], codes[2]);
        v[1] = WEIGHTED(ctx->decode.s4567, codes[0], codes[1], codes[2]);
        v[2] = WEIGHTED(ctx->decode.s89ab, codes[0], codes[1], codes[2]);
        v[3] = COMPONENTS > 3 ? codes[3] * (1.0f / ctx->peak) : (float16)(1.0f);
        clstream_transpose(v);
        UNROLL for (int i = 0; i < 4; i++) FOUR_PIXELS(pixels + 4 * i) = v[i];
    }
}

INLINE SAMPLES clstream_rounded(const clstream_Context *ctx, float16 codes) {
    const float16 limited = CLAMPED(codes + 0.5f, (float16)(0.0f), (float16)(ctx->peak));
    return JOIN(convert_, SAMPLES)(convert_int16(limited));
}

INLINE void clstream_store_some(global SAMPLE *address, SAMPLES samples, int count) {
    _Pragma("nounroll") for (int i = 0; i < count; i++, samples = samples.s123456789abcdef0) address[i] = samples.s0;
}

INLINE void clstream_store(const clstream_Context *ctx, int component, int x, int y, float16 codes) {
    global SAMPLE *address = ROW(&ctx->out, component, y) + x;
    const SAMPLES samples = clstream_rounded(ctx, codes).TRANSPOSED_4X4;
    PREFETCH(address + BAND);
    if (x + 16 <= ctx->width) SIXTEEN(address) = samples;
    else clstream_store_some(address, samples, ctx->width - x);
}

// Stores horizontally subsampled chroma, as the mean of each two neighbours.
INLINE void clstream_store_halved(const clstream_Context *ctx, int x, int y, float16 u, float16 v) {
    const float16 sums = (float16)(u.s012389ab, v.s012389ab) + (float16)(u.s4567cdef, v.s4567cdef);
    const SAMPLES samples = clstream_rounded(ctx, sums * 0.5f).s041526378c9daebf;
    global SAMPLE *first = ROW(&ctx->out, 1, y) + x / 2, *second = ROW(&ctx->out, 2, y) + x / 2;
    if (x + 16 <= ctx->width) {
        PREFETCH(first + BAND), PREFETCH(second + BAND);
        EIGHT(first) = samples.lo, EIGHT(second) = samples.hi;
    } else {
        clstream_store_some(first, samples, (ctx->width - x + 1) / 2);
        clstream_store_some(second, (SAMPLES)(samples.hi, samples.lo), (ctx->width - x + 1) / 2);
    }
}

// Writes the 16 columns from (x, top) on, in the rows that share their chroma.
INLINE void clstream_encode(const clstream_Context *ctx, private float4 *results, int x, int top) {
    const float16 minimum = (float16)(ctx->minimum, ctx->minimum, ctx->minimum, ctx->minimum);
    float16 mean[3] = {(float16)(0.0f), (float16)(0.0f), (float16)(0.0f)};
    UNROLL for (int row = 0; row < VSUB; row++) {
        const int y = MIN_OF(top + row, ctx->height - 1);
        float16 v[4];
        UNROLL for (int i = 0; i < 4; i++) {
            const float16 result = FOUR_PIXELS(results + (y - top) * BAND + 4 * i);
            const float16 input = FOUR_PIXELS(IN_RING(ctx, x + 4 * i, y));
            v[i] = LIMITED(float16, result, input, minimum);
        }
        clstream_transpose(v);
        clstream_store(ctx, 0, x, y, WEIGHTED(ctx->encode.s0123, v[0], v[1], v[2]));
        if (COMPONENTS > 3) clstream_store(ctx, 3, x, y, v[3] * ctx->peak);
        UNROLL for (int i = 0; i < 3; i++) mean[i] += v[i] * (1.0f / VSUB);
    }
    if (COMPONENTS == 1) return;
    const float16 second = WEIGHTED(ctx->encode.s4567, mean[0], mean[1], mean[2]);
    const float16 third = WEIGHTED(ctx->encode.s89ab, mean[0], mean[1], mean[2]);
    if (HSUB == 2) clstream_store_halved(ctx, x, top / VSUB, second, third);
    else clstream_store(ctx, 1, x, top, second), clstream_store(ctx, 2, x, top, third);
}

INLINE void clstream_compute_row(clstream_Context *ctx, Frame frame, private float4 *results,
                                 int columns, int y) {
    ctx->y = y;
    _Pragma("unroll 2") for (int i = 0; i < columns; i++) {
        ctx->x = ctx->left + i;
        results[i] = pixel(frame, ctx->x, y);
    }
    for (int i = columns; i % 16 != 0; i++) results[i] = results[columns - 1];
}

// Filters this work-item's strip.
INLINE void clstream_run(clstream_Context *ctx, Frame frame) {
    float16 ring[RING_ROWS * RING_WIDTH / 4], results_in_fours[VSUB * BAND / 4];
    private float4 *results = (private float4 *)results_in_fours;
    ctx->ring = (private float4 *)ring;
    const int first = get_global_id(1) * STRIP_ROWS, end = MIN_OF(first + STRIP_ROWS, ctx->height);
    for (ctx->left = 0; ctx->left < ctx->width; ctx->left += BAND) {
        const int columns = MIN_OF(BAND, ctx->width - ctx->left);
        int decoded = first - RADIUS_Y;
        for (int top = first; top < end; top += VSUB) {
            while (decoded < top + VSUB + RADIUS_Y)
                clstream_decode_row(ctx, (columns + 15) & ~15, decoded++);
            for (int y = top; y < MIN_OF(top + VSUB, end); y++) {
                clstream_compute_row(ctx, frame, results + (y - top) * BAND, columns, y);
            }
            for (int i = 0; i < columns; i += 16) clstream_encode(ctx, results + i, ctx->left + i, top);
        }
    }
}
