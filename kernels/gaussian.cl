// The passes of a wide Gaussian blur, which gaussian.rs explains. The `resample` kernels filter
// vertically, and `polyphase` holds the fields of a `Polyphase` there.

#define DEFINE_RESAMPLE(name, FROM, INTO, CONVERTED)                                               \
    kernel void name(PLANE(out), PLANE(in), global const float *table, int4 polyphase) {           \
        OPEN(out); OPEN(in);                                                                       \
        const int start = polyphase.x, step = polyphase.y, phases = polyphase.z, taps = polyphase.w; \
        FOR_EACH_VECTOR(x, y, out) {                                                               \
            const int first = start + y / phases * step;                                           \
            global const float *weights = table + y % phases * taps;                               \
            vfloat sum = 0.0f;                                                                     \
            for (int tap = 0; tap < taps; tap++) {                                                 \
                sum += weights[tap] * TO(float, LOAD(FROM, in, x, first + tap));                   \
            }                                                                                      \
            STORE(INTO, out, x, y, CONVERTED(sum));                                                \
        }                                                                                          \
    }

DEFINE_RESAMPLE(resample_from_samples, SAMPLE, float, )
DEFINE_RESAMPLE(resample, float, float, )
DEFINE_RESAMPLE(resample_to_samples, float, SAMPLE, rounded)

// Horizontal filtering is done as vertical filtering between two of these transposes.
kernel void transpose(PLANE(out), PLANE(in)) {
    OPEN(out); OPEN(in);
    FOR_EACH_VECTOR(x, y, out) {
        float lanes[LANES];
        FOR_EACH_LANE(lane) lanes[lane] = ROW(float, in, clamp_index(x + lane, in.height))[y];
        STORE(float, out, x, y, READ(float, private, lanes));
    }
}
