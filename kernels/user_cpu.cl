// The CPU schedule of user.cl. A work-item takes a strip of rows, and goes through it in bands of
// BAND columns, so that its buffers stay in the L1 cache. Each row of a band takes three steps:
//
//   input planes
//     | clstream_decode_row    16 pixels at once: code values to colours
//   ring and own               the last rows, with RADIUS_X columns to each side
//     | clstream_compute_row   the user's `pixel`, in vectors if the compiler can
//   results                    the VSUB rows that share their chroma
//     | clstream_encode        16 pixels at once: colours to code values
//   output planes
//
// The ring holds `float4`s. `own` and `results` hold each channel of a row apart, as vectors need it.
//
// `read_pixel` takes the current pixel from `own`, and those within RADIUS_X and RADIUS_Y of it from
// the ring. It converts any other on demand, which is slower. The compiler drops a ring that is
// never read.

#define CHANNELS (COMPONENTS > 3 ? 4 : 3)
#define FOR_EACH_CHANNEL(c) UNROLL for (int c = 0; c < CHANNELS; c++)
#define OWN_ROWS 4
#define IN_OWN(own, y, channel) ((own) + (((y) & (OWN_ROWS - 1)) * CHANNELS + (channel)) * OWN_WIDTH)
#define IN_RESULTS(results, row, channel) ((results) + ((row) * CHANNELS + (channel)) * BAND)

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

typedef struct __attribute__((packed)) { float16 v; } clstream_Floats;
#define FLOATS(address) ((private clstream_Floats *)(address))->v

// Whether a component has one sample for every two columns, or for every two rows.
#define COLUMN_SHIFT(component) (HSUB == 2 && ((component) == 1 || (component) == 2))
#define ROW_SHIFT(component) (VSUB == 2 && ((component) == 1 || (component) == 2))

// Returns a component of the 16 pixels from (x, y) on. `is_inside` says that the row has them all.
INLINE float16 clstream_load(const clstream_Context *ctx, int component, int x, int y, bool is_inside) {
    global const SAMPLE *row = ROW(&ctx->current, component, y >> ROW_SHIFT(component));
    if (is_inside) PREFETCH(row + ((x + BAND) >> COLUMN_SHIFT(component)));
    if (is_inside && COLUMN_SHIFT(component)) return convert_float16(EIGHT(row + (x >> 1)).s0011223344556677);
    if (is_inside) return convert_float16(SIXTEEN(row + x));
    SAMPLES codes = 0;
    _Pragma("nounroll") for (int i = 0; i < 16; i++) {
        codes = codes.s123456789abcdef0;
        codes.sf = row[CLAMPED(x + i, 0, ctx->width - 1) >> COLUMN_SHIFT(component)];
    }
    return convert_float16(codes);
}

// Sets `v` to the four channels of the 16 pixels from (x, y) on.
INLINE void clstream_decode(const clstream_Context *ctx, float16 *v, int x, int y) {
    const int row = CLAMPED(y, 0, ctx->height - 1);
    float16 codes[4] = {(float16)(0.0f), (float16)(0.0f), (float16)(0.0f), (float16)(0.0f)};
    if (x >= 0 && x <= ctx->width - 16) {
        UNROLL for (int i = 0; i < COMPONENTS; i++) codes[i] = clstream_load(ctx, i, x, row, true);
    } else {
        UNROLL for (int i = 0; i < COMPONENTS; i++) codes[i] = clstream_load(ctx, i, x, row, false);
    }
    v[0] = WEIGHTED(ctx->decode.s0123, codes[0], codes[1], codes[2]);
    v[1] = WEIGHTED(ctx->decode.s4567, codes[0], codes[1], codes[2]);
    v[2] = WEIGHTED(ctx->decode.s89ab, codes[0], codes[1], codes[2]);
    v[3] = COMPONENTS > 3 ? codes[3] * (1.0f / ctx->peak) : (float16)(1.0f);
}

// Interleaves two vectors within each group of four lanes, which is where CPUs shuffle cheaply.
INLINE void clstream_zip(float16 *a, float16 *b) {
    float16 low, high;
    low.even = (*a).s014589cd, low.odd = (*b).s014589cd;
    high.even = (*a).s2367abef, high.odd = (*b).s2367abef;
    *a = low, *b = high;
}

// Turns four channels of 16 pixels into 16 pixels, or back. `v[i]` holds every fourth pixel from `i` on.
INLINE void clstream_transpose(float16 *v) {
    clstream_zip(v, v + 2), clstream_zip(v + 1, v + 3);
    clstream_zip(v, v + 1), clstream_zip(v + 2, v + 3);
}

INLINE void clstream_decode_row(const clstream_Context *ctx, private float *own, int columns, int y) {
    for (int x = ctx->x - RADIUS_X; x < ctx->x + columns + RADIUS_X; x += 16) {
        float16 v[4];
        clstream_decode(ctx, v, x, y);
        FOR_EACH_CHANNEL(c) FLOATS(IN_OWN(own, y, c) + (x - ctx->x)) = v[c];
        clstream_transpose(v);
        private float4 *pixels = IN_RING(ctx, x, y);
        UNROLL for (int i = 0; i < 4; i++) {
            pixels[i] = v[i].lo.lo, pixels[i + 4] = v[i].lo.hi;
            pixels[i + 8] = v[i].hi.lo, pixels[i + 12] = v[i].hi.hi;
        }
    }
}

INLINE SAMPLES clstream_rounded(const clstream_Context *ctx, float16 codes) {
    const int16 whole = convert_int16(codes + 0.5f);
    const int16 peak = sizeof(SAMPLE) == 1 ? 255 : (int)ctx->peak;
    return JOIN(convert_, SAMPLES)(CLAMPED(whole, (int16)(0), peak));
}

INLINE void clstream_store_some(global SAMPLE *address, SAMPLES samples, int count) {
    _Pragma("nounroll") for (int i = 0; i < count; i++, samples = samples.s123456789abcdef0) address[i] = samples.s0;
}

INLINE void clstream_store(const clstream_Context *ctx, int component, int x, int y, float16 codes) {
    global SAMPLE *address = ROW(&ctx->out, component, y) + x;
    const SAMPLES samples = clstream_rounded(ctx, codes);
    PREFETCH(address + BAND);
    if (x + 16 <= ctx->width) SIXTEEN(address) = samples;
    else clstream_store_some(address, samples, ctx->width - x);
}

// Stores horizontally subsampled chroma, as the mean of each two neighbours.
INLINE void clstream_store_halved(const clstream_Context *ctx, int x, int y, float16 u, float16 v) {
    const float16 sums = (float16)(u.even, v.even) + (float16)(u.odd, v.odd);
    const SAMPLES samples = clstream_rounded(ctx, sums * 0.5f);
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
INLINE void clstream_encode(const clstream_Context *ctx, private float *own, private float *results,
                            int x, int top) {
    const float minimum[4] = {ctx->minimum.x, ctx->minimum.y, ctx->minimum.z, ctx->minimum.w};
    float16 mean[3] = {(float16)(0.0f), (float16)(0.0f), (float16)(0.0f)};
    UNROLL for (int row = 0; row < VSUB; row++) {
        const int y = MIN_OF(top + row, ctx->height - 1);
        float16 v[4];
        FOR_EACH_CHANNEL(i) {
            const float16 result = FLOATS(IN_RESULTS(results, y - top, i)), input = FLOATS(IN_OWN(own, y, i));
            v[i] = LIMITED(float16, result, input, (float16)(minimum[i]));
        }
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

// Calls `pixel` for column `i` of the band. `zero` is 0, though the compiler may not know that yet.
INLINE float4 clstream_pixel(clstream_Context ctx, Frame frame, int i, size_t zero) {
    ctx.x += i, ctx.ring += i + zero, ctx.own += i + zero;
    frame.clstream_context = &ctx;
    return pixel(frame, ctx.x, ctx.y);
}

// Whether the compiler is PoCL's, and can merge two equal calls of `pixel` into one. It cannot if
// `pixel` has a loop or a side effect. The answer is a constant, and these calls never run.
INLINE bool clstream_calls_merge(const clstream_Context *ctx, Frame frame) {
    int4 difference = 0;
    if (ctx->peak == 0.0f) {
        difference = as_int4(clstream_pixel(*ctx, frame, 0, 0)) ^ as_int4(clstream_pixel(*ctx, frame, 0, 0));
    }
    const int any_bits = difference.x | difference.y | difference.z | difference.w;
    return ALWAYS(any_bits == 0);
}

// LLVM vectorizes a loop only if it has no `float4` arithmetic, and makes that scalar only where one
// channel of the result is used. So each channel gets a call of its own, with a local id as its zero.
// PoCL optimizes twice. The first time it does not know the ids, and makes each call scalar. The
// second time it does, merges the calls again, and vectorizes the loop.
INLINE void clstream_compute_row(const clstream_Context *ctx, Frame frame, private float *results,
                                 int columns) {
    if (clstream_calls_merge(ctx, frame)) {
        for (int i = 0; i < columns; i++) {
            const float first = clstream_pixel(*ctx, frame, i, 0).x;
            const float second = clstream_pixel(*ctx, frame, i, get_local_id(0)).y;
            const float third = clstream_pixel(*ctx, frame, i, get_local_id(1)).z;
            if (COMPONENTS > 3) results[3 * BAND + i] = clstream_pixel(*ctx, frame, i, get_local_id(2)).w;
            results[i] = first, results[BAND + i] = second, results[2 * BAND + i] = third;
        }
    } else {
        float4 colours[BAND];
        _Pragma("unroll 2") for (int i = 0; i < columns; i++) colours[i] = clstream_pixel(*ctx, frame, i, 0);
        for (int i = columns; i % 16 != 0; i++) colours[i] = 0.0f;
        for (int i = 0; i < columns; i += 16) {
            float16 v[4];
            UNROLL for (int j = 0; j < 4; j++)
                v[j] = (float16)(colours[i + j], colours[i + j + 4], colours[i + j + 8], colours[i + j + 12]);
            clstream_transpose(v);
            FOR_EACH_CHANNEL(c) FLOATS(results + c * BAND + i) = v[c];
        }
    }
    // In a row of odd width, the last pixel counts twice in its chroma.
    for (int i = columns; i % 16 != 0; i++) {
        FOR_EACH_CHANNEL(c) results[c * BAND + i] = results[c * BAND + columns - 1];
    }
}

// Filters this work-item's strip. Outside `pixel`, the context's `x` is the band's first column.
INLINE void clstream_run(clstream_Context *ctx, Frame frame) {
    float16 ring[RING_ROWS * RING_WIDTH / 4], own_memory[OWN_ROWS * CHANNELS * OWN_WIDTH / 16];
    float16 results_memory[VSUB * CHANNELS * BAND / 16];
    private float *own = (private float *)own_memory + RADIUS_X, *results = (private float *)results_memory;
    ctx->ring = (private float4 *)ring + RADIUS_X;
    const int first = get_global_id(1) * STRIP_ROWS, end = MIN_OF(first + STRIP_ROWS, ctx->height);
    for (ctx->x = 0; ctx->x < ctx->width; ctx->x += BAND) {
        const int columns = MIN_OF(BAND, ctx->width - ctx->x);
        int decoded = first - RADIUS_Y;
        for (int top = first; top < end; top += VSUB) {
            for (; decoded < top + VSUB + RADIUS_Y; decoded++) clstream_decode_row(ctx, own, columns, decoded);
            for (ctx->y = top; ctx->y < MIN_OF(top + VSUB, end); ctx->y++) {
                ctx->own = IN_OWN(own, ctx->y, 0);
                clstream_compute_row(ctx, frame, IN_RESULTS(results, ctx->y - top, 0), columns);
            }
            for (int i = 0; i < columns; i += 16) clstream_encode(ctx, own + i, results + i, ctx->x + i, top);
        }
    }
}
