// The interface that a user's kernel sees, and the entry point that calls its `pixel`.
//
// The user's text comes last, so that its macros cannot affect this code. There is no prelude, and
// every name here must leave the user's free: it is part of the interface, starts with `clstream_`,
// or is a macro, which the host undefines.
//
// The host declares clstream_Params, and defines SAMPLE, COMPONENTS, HSUB and VSUB (the chroma
// subsampling), HAS_PREVIOUS, HAS_PICTURES, HAS_PROGRESS, and STRIP_ROWS under the CPU schedule.
// FOR_EACH_PICTURE lists the pictures that the file declares, which user_pictures.cl reads.

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
// NaN gives `minimum`.
#define CLAMPED(v, minimum, maximum) MIN_OF(MAX_OF(v, minimum), maximum)

typedef struct {
    global uchar *first_rows[4];
    int strides[4];
} clstream_Picture;

#define PLANE(name) global uchar *name##_memory, int4 name##_shape
#define PICTURE(name) PLANE(name##0), PLANE(name##1), PLANE(name##2), PLANE(name##3)
#define START(name) name##_memory + name##_shape.x
#define STRIDE(name) name##_shape.y
#define OPENED(name)                                                   \
    {{START(name##0), START(name##1), START(name##2), START(name##3)}, \
     {STRIDE(name##0), STRIDE(name##1), STRIDE(name##2), STRIDE(name##3)}}
#define ROW(picture, component, y) \
    ((global SAMPLE *)((picture)->first_rows[component] + (y) * (picture)->strides[component]))

// The CPU schedule converts the rows around the current pixel ahead of time, into a ring buffer.
// See user_cpu.cl.
#define RING_ROWS 8
#define BAND 240
#define RADIUS_X 8
#define RADIUS_Y 2
#define OWN_WIDTH (BAND + 2 * RADIUS_X)
// A row has one spare cache line, so that the rows do not all compete for one cache set.
#define RING_WIDTH (BAND + 2 * RADIUS_X + 4)
#define IN_RING(ctx, column, y) ((ctx)->ring + ((y) & (RING_ROWS - 1)) * RING_WIDTH + ((column) - (ctx)->x))

// Whether a test is known to hold at compile time. Only PoCL's compiler is asked.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define ALWAYS(test) (__builtin_constant_p(test) && (test))
#else
#define ALWAYS(test) false
#endif

#if HAS_PICTURES
#define OF_uchar 0
#define OF_ushort 1
#define OF_half 2
#define OF_float 3
#define WRAP_clamp 0
#define WRAP_repeat 1
#define WRAP_mirror 2

// A picture that the file declares. A packed one has four channels for each pixel in its first plane,
// no padding, and 0 as its `components`.
typedef struct {
    clstream_Picture planes;
    int type, wrap, components, hsub, vsub, is_empty;
    // Three rows of a matrix like `decode`, and then the width, the height and the gain of alpha.
    float16 description;
} clstream_Stored;
#endif

typedef struct {
    clstream_Picture out, current, previous;
    int width, height;
    // These matrices convert code values to the user's colour space and back. Each row has three
    // gains and an offset.
    float16 decode, encode;
    // Each channel's nominal range is from `minimum` to `minimum + 1`.
    float4 minimum;
    float peak;
    // The current pixel, its column in the ring's first row, and its first channel in `own`.
    int x, y;
    private float4 *ring;
    private float *own;
#if HAS_PICTURES
    private const clstream_Stored *pictures;
    // The picture that is being computed, or -1 for the output.
    int target;
#endif
} clstream_Context;

typedef struct {
    int width, height;
    int number;
    float time;
    clstream_Params params;
    private const clstream_Context *clstream_context;
#if HAS_PICTURES
    // The picture that this frame reads, or -1 for the input.
    int clstream_index;
    int is_empty;
#endif
#if HAS_PROGRESS
    float progress;
#endif
} Frame;

INLINE float4 pixel(Frame frame, int x, int y);

// ---- Reading ----

#if HAS_PICTURES
INLINE float4 clstream_stored_pixel(Frame frame, int x, int y);
INLINE float4 clstream_stored_smooth(Frame frame, float x, float y);
#define IF_DECLARED(read) if (frame.clstream_index >= 0) return read(frame, x, y)
// A pass has no ring.
#define HAS_RING(ctx) ((ctx)->target < 0)
#else
#define IF_DECLARED(read) (void)0
#define HAS_RING(ctx) true
#endif

INLINE float4 clstream_codes_inside(const clstream_Picture *picture, uint column, uint row) {
    JOIN(SAMPLE, 4) codes = ROW(picture, 0, (int)row)[column];
    if (COMPONENTS > 1) codes.y = ROW(picture, 1, (int)(row / VSUB))[column / HSUB];
    if (COMPONENTS > 1) codes.z = ROW(picture, 2, (int)(row / VSUB))[column / HSUB];
    if (COMPONENTS > 3) codes.w = ROW(picture, 3, (int)row)[column];
    return convert_float4(codes);
}

INLINE float4 clstream_codes(const clstream_Context *ctx, const clstream_Picture *picture, int x, int y) {
    return clstream_codes_inside(picture, CLAMPED(x, 0, ctx->width - 1), CLAMPED(y, 0, ctx->height - 1));
}

INLINE float4 clstream_decoded(const clstream_Context *ctx, float4 codes) {
    const float16 map = ctx->decode;
    float4 colour = codes.x * map.s048c + (codes.y * map.s159d + (codes.z * map.s26ae + map.s37bf));
    colour.w = COMPONENTS > 3 ? codes.w * (1.0f / ctx->peak) : 1.0f;
    return colour;
}

INLINE float4 read_pixel(Frame frame, int x, int y) {
    IF_DECLARED(clstream_stored_pixel);
    const clstream_Context *ctx = frame.clstream_context;
#ifdef STRIP_ROWS
    // These tests are resolved at compile time wherever the user's offset from the current pixel is a
    // constant.
    const uint dx = (uint)x - ctx->x, dy = (uint)y - ctx->y;
    if (HAS_RING(ctx) && ALWAYS((dx | dy) == 0)) {
        const float alpha = COMPONENTS > 3 ? ctx->own[3 * OWN_WIDTH] : 1.0f;
        return (float4)(ctx->own[0], ctx->own[OWN_WIDTH], ctx->own[2 * OWN_WIDTH], alpha);
    }
    if (HAS_RING(ctx) && dx + RADIUS_X <= 2 * RADIUS_X && dy + RADIUS_Y <= 2 * RADIUS_Y) return *IN_RING(ctx, x, y);
#endif
    return clstream_decoded(ctx, clstream_codes(ctx, &ctx->current, x, y));
}

#if HAS_PREVIOUS
INLINE float4 read_previous(Frame frame, int x, int y) {
    IF_DECLARED(clstream_stored_pixel);
    const clstream_Context *ctx = frame.clstream_context;
    return clstream_decoded(ctx, clstream_codes(ctx, &ctx->previous, x, y));
}
#endif

INLINE float4 read_smooth(Frame frame, float x, float y) {
    IF_DECLARED(clstream_stored_smooth);
    const clstream_Context *ctx = frame.clstream_context;
    x = CLAMPED(x, 0.0f, ctx->width - 1.0f), y = CLAMPED(y, 0.0f, ctx->height - 1.0f);
    const int left = (int)x, top = (int)y;
    const int right = MIN_OF(left + 1, ctx->width - 1), bottom = MIN_OF(top + 1, ctx->height - 1);
    float4 rows[2];
    UNROLL for (int i = 0; i < 2; i++) {
        const float4 first = clstream_codes_inside(&ctx->current, left, i ? bottom : top);
        rows[i] = first +
            (clstream_codes_inside(&ctx->current, right, i ? bottom : top) - first) * (x - left);
    }
    return clstream_decoded(ctx, rows[0] + (rows[1] - rows[0]) * (y - top));
}

// ---- Writing ----

// A result may leave the range only as far as the input did there, so that colours outside the
// gamut survive a kernel that leaves them alone. NaN counts as 0.
#define LIMITED(T, result, input, minimum) \
    CLAMPED((result) == (result) ? (result) : (T)(0.0f), MIN_OF(input, minimum), MAX_OF(input, minimum + 1.0f))
#define WEIGHTED(row, a, b, c) ((a) * (row).x + ((b) * (row).y + ((c) * (row).z + (row).w)))

// ---- The schedule ----

// user_cpu.cl or user_gpu.cl defines this function.
INLINE void clstream_run(clstream_Context *ctx, Frame frame);

#if HAS_PICTURES
#define PLANAR_PARAMETERS(i, type, wrap, components, hsub, vsub) , PICTURE(picture##i##_), int is_empty##i
#define PACKED_PARAMETERS(i, type, wrap) , global uchar *picture##i, int is_empty##i
#define PICTURE_PARAMETERS \
    , float progress, global const float16 *descriptions FOR_EACH_PICTURE(PLANAR_PARAMETERS, PACKED_PARAMETERS)
#define PLANAR_STORED(i, type, wrap, components, hsub, vsub) \
    {OPENED(picture##i##_), type, wrap, components, hsub, vsub, is_empty##i, descriptions[i]},
#define PACKED_STORED(i, type, wrap) {{{picture##i}}, type, wrap, 0, 1, 1, is_empty##i, descriptions[i]},
#define OPEN_PICTURES(index)                                                              \
    const clstream_Stored pictures[] = {FOR_EACH_PICTURE(PLANAR_STORED, PACKED_STORED)}; \
    ctx.pictures = pictures, ctx.target = index, frame.clstream_index = -1
#else
#define PICTURE_PARAMETERS
#define OPEN_PICTURES(index) (void)0
#endif

#if HAS_PROGRESS
#define OPEN_PROGRESS frame.progress = progress
#else
#define OPEN_PROGRESS (void)0
#endif

// What every entry point takes after its output. `is_first` says that `previous` holds nothing yet.
#define PARAMETERS                                                                                 \
    PICTURE(current), PICTURE(previous), int is_first, float16 decode, float16 encode, float4 minimum, \
    float peak, global const clstream_Params *params, int number, float time PICTURE_PARAMETERS

// Declares `ctx` and `frame`, for computing the picture of this index.
#define OPEN_FRAME(out, index)                                                                         \
    const int width = current0_shape.z, height = current0_shape.w;                                     \
    clstream_Context ctx =                                                                             \
        {OPENED(out), OPENED(current), OPENED(previous), width, height, decode, encode, minimum, peak}; \
    if (is_first) ctx.previous = ctx.current;                                                          \
    Frame frame = {width, height, number, time, *params, &ctx};                                        \
    OPEN_PICTURES(index);                                                                              \
    OPEN_PROGRESS

kernel void clstream_main(PICTURE(out), PARAMETERS) {
    OPEN_FRAME(out, -1);
    clstream_run(&ctx, frame);
}
