// The bilateral filter, computed directly from each neighbour. `padded` has a margin of `radius`. A
// neighbour's weight is exp2(falloff.x * distance^2 + falloff.y * difference^2).

#include "denoise/similarity.cl"

#if CPU_SCHEDULE

#if IS_ROUGH

// Powers are in the units of a float's bits: ONE is 1 in the exponent, and BIAS is the bits of 1.0.
#define ONE 0x1p23f
#define BIAS (127 * ONE)

// Gives a constant multiple of `exp2`, to within 0.75%. Read as a float, a power's bits interpolate
// linearly between powers of two. A second reading, half a power on, cancels most of the error.
INLINE vfloat weight_of(vfloat power) {
    const vint bits = TO(int, vmax(power, (vfloat)(BIAS - 60 * ONE)));
    return as_float16(bits + (1 << 22)) * M_SQRT1_2_F + as_float16(bits);
}

#else
#define ONE 1.0f
#define BIAS 0.0f
#define weight_of power_of_two
#endif

// `offsets` has dx, dy and the bits of the float distance^2, for one of each two opposite neighbours.
kernel void bilateral(PLANE(out), PLANE(padded), global const int *offsets, int pairs, int radius,
                      float2 falloff) {
    OPEN(out); OPEN(padded);
    // Differences are scaled so that their squares are powers.
    const float scale = sqrt(-falloff.y * ONE);
    FOR_EACH_VECTOR(x, y, out) {
        global const float *middle = ROW(float, padded, y + radius) + x + radius;
        const vfloat centre = READ(float, global, middle) * scale;
        vfloat weights = weight_of(BIAS), differences = 0.0f;
        for (global const int *pair = offsets; pair < offsets + 3 * pairs; pair += 3) {
            const long offset = pair[0] + pair[1] * (padded.stride / (int)sizeof(float));
            const vfloat spatial_term = as_float16((vint)(pair[2])) * (falloff.x * ONE) + BIAS;
            const vfloat ahead = READ(float, global, middle + offset) * scale - centre;
            const vfloat behind = READ(float, global, middle - offset) * scale - centre;
            const vfloat weight_ahead = weight_of(spatial_term - ahead * ahead);
            const vfloat weight_behind = weight_of(spatial_term - behind * behind);
            weights += weight_ahead + weight_behind;
            differences = weight_ahead * ahead + (weight_behind * behind + differences);
        }
        store(out, x, y, rounded((centre + differences / weights) * (1.0f / scale)));
    }
}

#else

// Row `dy` of the round window has the radius `spans[|dy|]`.
kernel void bilateral(PLANE(out), PLANE(padded), global const int *spans, int radius,
                      float2 falloff) {
    OPEN(out); OPEN(padded);
    FOR_EACH_VECTOR(x, y, out) {
        const vfloat centre = READ(float, global, ROW(float, padded, y + radius) + x + radius);
        vfloat weights = 0.0f, differences = 0.0f;
        for (int dy = -radius; dy <= radius; dy++) {
            global const float *row = ROW(float, padded, y + radius + dy) + x + radius;
            const int span = spans[abs(dy)];
            const float row_term = dy * dy * falloff.x;
            float float_dx = -span;
            for (int dx = -span; dx <= span; dx++, float_dx += 1.0f) {
                const vfloat difference = READ(float, global, row + dx) - centre;
                const float spatial_term = float_dx * float_dx * falloff.x + row_term;
                const vfloat weight = power_of_two(difference * difference * falloff.y + spatial_term);
                weights += weight;
                differences += weight * difference;
            }
        }
        store(out, x, y, rounded(centre + differences / weights));
    }
}

#endif
