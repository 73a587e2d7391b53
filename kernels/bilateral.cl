// The bilateral filter, neighbour by neighbour. Row `dy` of the window reaches `spans[|dy|]` each
// way, and `padded` has a margin of `reach`. A neighbour weighs 2 to the power of `falloff.x`
// times its squared distance plus `falloff.y` times its squared difference.

#include "similarity.cl"

kernel void bilateral(PLANE(out), PLANE(padded), global const int *spans, int reach,
                      float2 falloff) {
    OPEN(out); OPEN(padded);
    FOR_EACH_VECTOR(x, y, out) {
        const vfloat centre = READ(float, global, ROW(float, padded, y + reach) + x + reach);
        vfloat weights = 0.0f, differences = 0.0f;
        for (int dy = -reach; dy <= reach; dy++) {
            global const float *row = ROW(float, padded, y + reach + dy) + x + reach;
            const int span = spans[abs(dy)];
            const float down = dy * dy * falloff.x;
            float across = -span;
            for (int dx = -span; dx <= span; dx++, across += 1.0f) {
                const vfloat difference = READ(float, global, row + dx) - centre;
                const float nearness = across * across * falloff.x + down;
                const vfloat weight = power_of_two(difference * difference * falloff.y + nearness);
                weights += weight;
                differences += weight * difference;
            }
        }
        store(out, x, y, rounded(centre + differences / weights));
    }
}
