// The bilateral filter, computed directly from each neighbour. Row `dy` of the round window has the
// radius `spans[|dy|]`, and `padded` has a margin of `radius`. A neighbour's weight is
// exp2(falloff.x * distance^2 + falloff.y * difference^2).

#include "similarity.cl"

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
