// The CPU schedule of user.cl. Only the user's function runs a pixel at a time, from one row of
// `float4` to another; the conversions on either side take 16 pixels at once.

#define SAMPLES JOIN(SAMPLE, 16)

// PoCL takes `vload` and `vstore` apart into single samples, and leaves these whole.
typedef struct __attribute__((packed)) { SAMPLES v; } clstream_Sixteen;
typedef struct __attribute__((packed)) { JOIN(SAMPLE, 8) v; } clstream_Eight;
#define SIXTEEN(address) ((global clstream_Sixteen *)(address))->v
#define EIGHT(address) ((global clstream_Eight *)(address))->v

// Each band fetches the next, since a processor does not foresee a walk across rows.
#if defined(__x86_64__) || defined(__aarch64__)
#define PREFETCH(address) __builtin_prefetch((const void *)(size_t)(address))
#else
#define PREFETCH(address) (void)0
#endif

#define FOUR_PIXELS(address) (*(private float16 *)(address))

// Processors shuffle floats cheaply only within groups of four. So a vector of one channel holds its
// pixels in this order, which is its own inverse, and samples are put in it while they are narrow.
#define CROSSWISE s048c159d26ae37bf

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

INLINE float16 clstream_load(const clstream_Job *job, int component, int x, int y) {
    const bool is_chroma = component == 1 || component == 2;
    global const SAMPLE *row = ROW(&job->current, component, is_chroma ? y / DOWN : y);
    PREFETCH(row + (is_chroma ? x / ACROSS : x) + BAND);
    if (!is_chroma || ACROSS == 1) return convert_float16(SIXTEEN(row + x).CROSSWISE);
    return convert_float16(EIGHT(row + (x >> 1)).s0246024613571357);
}

INLINE void clstream_decode_row(const clstream_Job *job, int columns, int y) {
    const int row = CLAMPED(y, 0, job->height - 1);
    for (int x = job->left - REACH_ACROSS; x < job->left + columns + REACH_ACROSS; x += 16) {
        private float4 *pixels = IN_RING(job, x, y);
        if (x < 0 || x + 16 > job->width) {
            for (int i = 0; i < 16; i++) pixels[i] = clstream_decoded(job, clstream_codes(job, &job->current, x + i, row));
            continue;
        }
        float16 codes[4], v[4];
        UNROLL for (int i = 0; i < 4; i++) codes[i] = i < COMPONENTS ? clstream_load(job, i, x, row) : (float16)(0.0f);
        v[0] = WEIGHTED(job->decode.s0123, codes[0], codes[1], codes[2]);
        v[1] = WEIGHTED(job->decode.s4567, codes[0], codes[1], codes[2]);
        v[2] = WEIGHTED(job->decode.s89ab, codes[0], codes[1], codes[2]);
        v[3] = COMPONENTS > 3 ? codes[3] * (1.0f / job->peak) : (float16)(1.0f);
        clstream_transpose(v);
        UNROLL for (int i = 0; i < 4; i++) FOUR_PIXELS(pixels + 4 * i) = v[i];
    }
}

INLINE SAMPLES clstream_rounded(const clstream_Job *job, float16 codes) {
    const float16 clamped = CLAMPED(codes + 0.5f, (float16)(0.0f), (float16)(job->peak));
    return JOIN(convert_, SAMPLES)(convert_int16(clamped));
}

INLINE void clstream_store_some(global SAMPLE *address, SAMPLES samples, int count) {
    _Pragma("nounroll") for (int i = 0; i < count; i++, samples = samples.s123456789abcdef0) address[i] = samples.s0;
}

INLINE void clstream_store(const clstream_Job *job, int component, int x, int y, float16 codes) {
    global SAMPLE *address = ROW(&job->out, component, y) + x;
    const SAMPLES samples = clstream_rounded(job, codes).CROSSWISE;
    PREFETCH(address + BAND);
    if (x + 16 <= job->width) SIXTEEN(address) = samples;
    else clstream_store_some(address, samples, job->width - x);
}

// Averages each two neighbours.
INLINE void clstream_store_halved(const clstream_Job *job, int x, int y, float16 u, float16 v) {
    const float16 sums = (float16)(u.s012389ab, v.s012389ab) + (float16)(u.s4567cdef, v.s4567cdef);
    const SAMPLES samples = clstream_rounded(job, sums * 0.5f).s041526378c9daebf;
    global SAMPLE *first = ROW(&job->out, 1, y) + x / 2, *second = ROW(&job->out, 2, y) + x / 2;
    if (x + 16 <= job->width) {
        PREFETCH(first + BAND), PREFETCH(second + BAND);
        EIGHT(first) = samples.lo, EIGHT(second) = samples.hi;
    } else {
        clstream_store_some(first, samples, (job->width - x + 1) / 2);
        clstream_store_some(second, (SAMPLES)(samples.hi, samples.lo), (job->width - x + 1) / 2);
    }
}

// Writes the 16 columns from (x, top) on, in the rows that share their chroma.
INLINE void clstream_encode(const clstream_Job *job, private float4 *results, int x, int top) {
    const float16 least = (float16)(job->least, job->least, job->least, job->least);
    float16 mean[3] = {(float16)(0.0f), (float16)(0.0f), (float16)(0.0f)};
    UNROLL for (int row = 0; row < DOWN; row++) {
        const int y = SMALLER(top + row, job->height - 1);
        float16 v[4];
        UNROLL for (int i = 0; i < 4; i++) {
            const float16 result = FOUR_PIXELS(results + (y - top) * BAND + 4 * i);
            const float16 input = FOUR_PIXELS(IN_RING(job, x + 4 * i, y));
            v[i] = LIMITED(float16, result, input, least);
        }
        clstream_transpose(v);
        clstream_store(job, 0, x, y, WEIGHTED(job->encode.s0123, v[0], v[1], v[2]));
        if (COMPONENTS > 3) clstream_store(job, 3, x, y, v[3] * job->peak);
        UNROLL for (int i = 0; i < 3; i++) mean[i] += v[i] * (1.0f / DOWN);
    }
    if (COMPONENTS == 1) return;
    const float16 second = WEIGHTED(job->encode.s4567, mean[0], mean[1], mean[2]);
    const float16 third = WEIGHTED(job->encode.s89ab, mean[0], mean[1], mean[2]);
    if (ACROSS == 2) clstream_store_halved(job, x, top / DOWN, second, third);
    else clstream_store(job, 1, x, top, second), clstream_store(job, 2, x, top, third);
}

INLINE void clstream_compute_row(clstream_Job *job, Frame frame, private float4 *results, int columns, int y) {
    job->y = y;
    _Pragma("unroll 2") for (int i = 0; i < columns; i++) {
        job->x = job->left + i;
        results[i] = pixel(frame, job->x, y);
    }
    for (int i = columns; i % 16 != 0; i++) results[i] = results[columns - 1];
}

// A strip of rows, in bands narrow enough for the ring to stay in the nearest cache.
INLINE void clstream_run(clstream_Job *job, Frame frame) {
    float16 ring[RING_ROWS * RING_WIDTH / 4], results_in_fours[DOWN * BAND / 4];
    private float4 *results = (private float4 *)results_in_fours;
    job->ring = (private float4 *)ring;
    const int first = get_global_id(1) * STRIP_ROWS, end = SMALLER(first + STRIP_ROWS, job->height);
    for (job->left = 0; job->left < job->width; job->left += BAND) {
        const int columns = SMALLER(BAND, job->width - job->left);
        int decoded = first - REACH_DOWN;
        for (int top = first; top < end; top += DOWN) {
            while (decoded < top + DOWN + REACH_DOWN) clstream_decode_row(job, (columns + 15) & ~15, decoded++);
            for (int y = top; y < SMALLER(top + DOWN, end); y++) {
                clstream_compute_row(job, frame, results + (y - top) * BAND, columns, y);
            }
            for (int i = 0; i < columns; i += 16) clstream_encode(job, results + i, job->left + i, top);
        }
    }
}
