// The bilateral filter, neighbour by neighbour. Row `dy` of the window reaches `spans[|dy|]` each
// way, and `padded` has a margin of `reach`. A neighbour weighs 2 to the power of `falloff.x`
// times its squared distance plus `falloff.y` times its squared difference.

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
