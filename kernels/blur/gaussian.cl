// The passes of a wide Gaussian blur, which gaussian.rs explains. The `resample` kernels filter
// vertically, and `polyphase` holds the fields of a `Polyphase` there.

// With FIXED_POINT the grid holds 8-bit samples with 8 bits of fraction, and weights have 16.
#if FIXED_POINT
#define SUM ushort
#define WEIGHED(lanes, weight) TO(ushort, TO(uint, lanes) * TO(uint, (vushort)(weight)) >> 16)
#define MEAN_OF(a, b) ((TO(ushort, a) + TO(ushort, b)) << 7)
#define NEAREST(sum) TO(uchar, ((sum) + (ushort)128) >> 8)
// Each product is rounded down, and so loses half of the last bit on average.
#define BIAS(products) (vushort)((ushort)((products) / 2))
#else
#define SUM float
#define WEIGHED(lanes, weight) ((lanes) * (weight))
#define MEAN_OF(a, b) (TO(float, TO(int, a) + TO(int, b)) * 0.5f)
#define NEAREST(sum) rounded(sum)
#define BIAS(products) (vfloat)(0.0f)
#endif
typedef JOIN(v, SUM) vsum;

// This only downsamples. Its weights are symmetric, and `table` has one for each pair of rows.
kernel void resample_from_samples(PLANE(out), PLANE(in), global const SUM *table, int4 polyphase) {
    OPEN(out); OPEN(in);
    const int start = polyphase.x, step = polyphase.y, radius = polyphase.w / 2;
    FOR_EACH_VECTOR(x, y, out) {
        const int centre = start + y * step + radius;
        const int inside = x <= in.width - LANES ? min(radius, min(centre, in.height - 1 - centre)) : -1;
        vsum sum = BIAS(radius);
        int tap = 0;
        for (; tap <= inside; tap++) {
            global const sample *above = ROW(sample, in, centre - tap), *below = ROW(sample, in, centre + tap);
            sum += WEIGHED(MEAN_OF(READ(SAMPLE, global, above + x), READ(SAMPLE, global, below + x)), table[tap]);
        }
        for (; tap <= radius; tap++) {
            sum += WEIGHED(MEAN_OF(load(in, x, centre - tap), load(in, x, centre + tap)), table[tap]);
        }
        STORE(SUM, out, x, y, sum);
    }
}

#define DEFINE_RESAMPLE(name, INTO, CONVERTED)                                                     \
    kernel void name(PLANE(out), PLANE(in), global const SUM *table, int4 polyphase) {             \
        OPEN(out); OPEN(in);                                                                       \
        const int start = polyphase.x, step = polyphase.y, phases = polyphase.z, taps = polyphase.w; \
        FOR_EACH_VECTOR(x, y, out) {                                                               \
            const int first = start + y / phases * step;                                           \
            global const SUM *weights = table + y % phases * taps;                                 \
            vsum sum = BIAS(taps);                                                                 \
            if (LIKELY(x <= in.width - LANES && first >= 0 && first + taps <= in.height)) {        \
                for (int tap = 0; tap < taps; tap++) {                                             \
                    sum += WEIGHED(READ(SUM, global, ROW(SUM, in, first + tap) + x), weights[tap]); \
                }                                                                                  \
            } else {                                                                               \
                for (int tap = 0; tap < taps; tap++) {                                             \
                    sum += WEIGHED(LOAD(SUM, in, x, first + tap), weights[tap]);                   \
                }                                                                                  \
            }                                                                                      \
            STORE(INTO, out, x, y, CONVERTED(sum));                                                \
        }                                                                                          \
    }

DEFINE_RESAMPLE(resample, SUM, )
DEFINE_RESAMPLE(resample_to_samples, SAMPLE, NEAREST)

// Horizontal filtering is done as vertical filtering between two of these transposes.
kernel void transpose(PLANE(out), PLANE(in)) {
    OPEN(out); OPEN(in);
#if CPU_SCHEDULE
    const int top = get_global_id(1) * STRIP_ROWS, rows = min(STRIP_ROWS, out.height - top);
    for (int x = 0; x < out.width; x++) {
        global const SUM *from = ROW(SUM, in, min(x, in.height - 1)) + top;
        for (int y = 0; y < rows; y++) ROW(SUM, out, top + y)[x] = from[y];
    }
#else
    FOR_EACH_VECTOR(x, y, out) {
        SUM lanes[LANES];
        FOR_EACH_LANE(lane) lanes[lane] = ROW(SUM, in, clamp_index(x + lane, in.height))[y];
        STORE(SUM, out, x, y, READ(SUM, private, lanes));
    }
#endif
}
