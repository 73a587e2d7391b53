// What a user's kernel sees, and the loop that calls its `pixel`.
//
// The user's text comes last, so that its macros cannot reach in. There is no prelude: every name
// here is part of the interface, starts with `clstream_`, or is a macro that the host undefines.
// The host declares clstream_Params, and defines SAMPLE, COMPONENTS, ACROSS and DOWN (the pixels
// for each chroma sample), HAS_PREVIOUS, and STRIP_ROWS under the CPU schedule.

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
// NaN gives `least`.
#define CLAMPED(v, least, most) SMALLER(LARGER(v, least), most)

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

// A CPU converts the rows around the pixel in hand ahead of time, in vectors, into a ring.
#define RING_ROWS 8
#define BAND 240
#define REACH_ACROSS 8
#define REACH_DOWN 2
// With a cache line to spare, so that the rows do not all compete for one set.
#define RING_WIDTH (BAND + 2 * REACH_ACROSS + 4)
#define IN_RING(job, x, y) ((job)->ring + ((y) & (RING_ROWS - 1)) * RING_WIDTH + REACH_ACROSS + ((x) - (job)->left))

typedef struct {
    clstream_Picture out, current, previous;
    int width, height;
    // From code values to the user's colour space and back: rows of three gains and an offset.
    float16 decode, encode;
    // Each channel's range runs from this to one more.
    float4 least;
    float peak;
    // The pixel in hand, and the first column of its band.
    int x, y, left;
    private float4 *ring;
} clstream_Job;

typedef struct {
    int width, height;
    int number;
    float time;
    clstream_Params params;
    private const clstream_Job *clstream_job;
} Frame;

INLINE float4 pixel(Frame frame, int x, int y);

// ---- Reading ----

INLINE float4 clstream_codes_inside(const clstream_Picture *picture, uint column, uint row) {
    JOIN(SAMPLE, 4) codes = ROW(picture, 0, (int)row)[column];
    if (COMPONENTS > 1) codes.y = ROW(picture, 1, (int)(row / DOWN))[column / ACROSS];
    if (COMPONENTS > 1) codes.z = ROW(picture, 2, (int)(row / DOWN))[column / ACROSS];
    if (COMPONENTS > 3) codes.w = ROW(picture, 3, (int)row)[column];
    return convert_float4(codes);
}

INLINE float4 clstream_codes(const clstream_Job *job, const clstream_Picture *picture, int x, int y) {
    return clstream_codes_inside(picture, CLAMPED(x, 0, job->width - 1), CLAMPED(y, 0, job->height - 1));
}

INLINE float4 clstream_decoded(const clstream_Job *job, float4 codes) {
    const float16 map = job->decode;
    float4 colour = codes.x * map.s048c + (codes.y * map.s159d + (codes.z * map.s26ae + map.s37bf));
    colour.w = COMPONENTS > 3 ? codes.w * (1.0f / job->peak) : 1.0f;
    return colour;
}

INLINE float4 read_pixel(Frame frame, int x, int y) {
    const clstream_Job *job = frame.clstream_job;
#ifdef STRIP_ROWS
    // The compiler settles this test wherever the distance is a constant.
    const uint across = (uint)x - job->x + REACH_ACROSS, down = (uint)y - job->y + REACH_DOWN;
    if (across <= 2 * REACH_ACROSS && down <= 2 * REACH_DOWN) return *IN_RING(job, x, y);
#endif
    return clstream_decoded(job, clstream_codes(job, &job->current, x, y));
}

#if HAS_PREVIOUS
INLINE float4 read_previous(Frame frame, int x, int y) {
    const clstream_Job *job = frame.clstream_job;
    return clstream_decoded(job, clstream_codes(job, &job->previous, x, y));
}
#endif

INLINE float4 read_smooth(Frame frame, float x, float y) {
    const clstream_Job *job = frame.clstream_job;
    x = CLAMPED(x, 0.0f, job->width - 1.0f), y = CLAMPED(y, 0.0f, job->height - 1.0f);
    const int left = (int)x, top = (int)y;
    const int right = SMALLER(left + 1, job->width - 1), bottom = SMALLER(top + 1, job->height - 1);
    float4 rows[2];
    UNROLL for (int i = 0; i < 2; i++) {
        const float4 first = clstream_codes_inside(&job->current, left, i ? bottom : top);
        rows[i] = first + (clstream_codes_inside(&job->current, right, i ? bottom : top) - first) * (x - left);
    }
    return clstream_decoded(job, rows[0] + (rows[1] - rows[0]) * (y - top));
}

// ---- Writing ----

// A result may leave the range only as far as the input did there, so that colours outside the
// gamut survive a kernel that leaves them alone. NaN counts as 0.
#define LIMITED(T, result, input, least) \
    CLAMPED((result) == (result) ? (result) : (T)(0.0f), SMALLER(input, least), LARGER(input, least + 1.0f))
#define WEIGHTED(row, a, b, c) ((a) * (row).x + ((b) * (row).y + ((c) * (row).z + (row).w)))

// ---- The schedule ----

// In user_cpu.cl or user_gpu.cl.
INLINE void clstream_run(clstream_Job *job, Frame frame);

// `is_first` says that `previous` holds nothing yet.
kernel void clstream_main(PICTURE(out), PICTURE(current), PICTURE(previous), int is_first,
                          float16 decode, float16 encode, float4 least, float peak,
                          global const clstream_Params *params, int number, float time) {
    const int width = out0_shape.z, height = out0_shape.w;
    clstream_Job job = {OPENED(out), OPENED(current), OPENED(previous), width, height, decode, encode, least, peak};
    if (is_first) job.previous = job.current;
    const Frame frame = {width, height, number, time, *params, &job};
    clstream_run(&job, frame);
}
