// The work of `background` at its network's size. A pixel is a float4 or a float16.

#include "neural/pixels.cl"
#include "reduction.cl"

// Runs the statement that follows for each of this work-item's pixels. The grid must cover a plane of float4.
#define FOR_EACH_PIXEL(x, y, width, height)                   \
    FOR_EACH_VECTOR_IN(x##_lane, y, (width) * LANES, height) \
        for (int x = x##_lane / LANES, x##_once = 1; x##_once; x##_once = 0)

// NaN counts as background.
#define AS_MASK(T, value) ((value) > MIN_MASK ? min(value, (T)(1.0f)) : (T)(0.0f))

// One work-group judges whether the mask shows a person, as `presence` in background/reference.rs describes.
// A state has the mask's certainty, and 1 if it does.
kernel void presence(PLANE(next), PLANE(previous), int is_fresh, PLANE(masks), float needed) {
    OPEN(next); OPEN(previous); OPEN(masks);
    vfloat areas = 0.0f, cores = 0.0f;
    for (int x = item_in_group() * LANES; x < masks.width; x += GROUP_ITEMS * LANES) {
        const vfloat raw = x + lane_numbers() < masks.width ? LOAD(float, masks, x, 0) : (vfloat)(0.0f);
        const vfloat mask = AS_MASK(vfloat, raw), square = mask * mask, fourth = square * square;
        areas += mask, cores += fourth * fourth;
    }
    float2 sums = (float2)(lane_sum(areas), lane_sum(cores));
    REDUCE_GROUP_BY(float2, PLUS, sums);
    if (item_in_group() > 0) return;
    const float2 before = is_fresh ? (float2)(0.0f) : PIXEL(float2, previous, 0, 0);
    const float now = sums.y / max(sums.x, MIN_AREA * masks.width);
    const float certainty = is_fresh ? now : before.x + (now - before.x) * CERTAINTY_WEIGHT;
    PIXEL(float2, next, 0, 0) = (float2)(certainty, certainty >= needed * (before.y > 0.0f ? HYSTERESIS : 1.0f));
}

// - `next` gets each pixel's three components and its steadied mask.
// - `moments` gets those four, less a half to keep their precision, and then each component times the four.
// - `surroundings` gets the components and 1, times a weight that is near zero from the mask `edge` on. So a
//   blur of it holds nothing of the person.
kernel void steady(PLANE(next), PLANE(moments), PLANE(surroundings), PLANE(previous), PLANE(colours), PLANE(masks),
                   PLANE(presence), int is_fresh, float keep, float edge) {
    OPEN(next); OPEN(moments); OPEN(surroundings); OPEN(previous); OPEN(colours); OPEN(masks); OPEN(presence);
    const int width = next.width / 4;
    FOR_EACH_PIXEL(x, y, width, next.height) {
        float4 now = PIXEL(float4, colours, x, y);
        const float mask = PIXEL(float, masks, y * width + x, 0);
        now.w = AS_MASK(float, mask) * PIXEL(float2, presence, 0, 0).y;
        if (!is_fresh) {
            const float4 change = PIXEL(float4, previous, x, y) - now, squares = change * change;
            now.w += change.w * keep / (1.0f + (squares.x + squares.y + squares.z) * (1.0f / (MOTION * MOTION)));
        }
        now.w = AS_MASK(float, now.w);
        PIXEL(float4, next, x, y) = now;
        const float4 centred = now - 0.5f;
        PIXEL(float16, moments, x, y) = (float16)(centred, centred.x * centred, centred.y * centred, centred.z * centred);
        const float apart = max(1.0f - now.w / edge, 0.0f);
        PIXEL(float4, surroundings, x, y) = (float4)(now.xyz, 1.0f) * (apart * apart + 1e-4f);
    }
}

// Blurs along `step`, a plane whose pixels have `floats` values. The weights go from the centre outward.
kernel void blur(PLANE(out), PLANE(in), int floats, int2 step, global const float *weights, int count) {
    OPEN(out); OPEN(in);
    const int reach = (count - 1) * step.x * floats;
    FOR_EACH_VECTOR(x, y, in) {
        if (LIKELY(x >= reach && x + LANES + reach <= in.width)) {
            vfloat sum = READ(float, global, ROW(float, in, y) + x) * weights[0];
            for (int tap = 1; tap < count; tap++) {
                const int dx = tap * step.x * floats, dy = tap * step.y;
                sum += weights[tap] * (READ(float, global, ROW(float, in, max(y - dy, 0)) + x - dx) +
                                       READ(float, global, ROW(float, in, min(y + dy, in.height - 1)) + x + dx));
            }
            STORE(float, out, x, y, sum);
            continue;
        }
        for (int at = x / 4; at < min(x + LANES, in.width) / 4; at++) {
            const int quads = floats / 4, first = at & (quads - 1), last = in.width / 4 - quads + first;
            float4 sum = PIXEL(float4, in, at, y) * weights[0];
            for (int tap = 1; tap < count; tap++) {
                const int dx = tap * step.x * quads, dy = tap * step.y;
                sum += weights[tap] * (PIXEL(float4, in, max(at - dx, first), max(y - dy, 0)) +
                                       PIXEL(float4, in, min(at + dx, last), min(y + dy, in.height - 1)));
            }
            PIXEL(float4, out, at, y) = sum;
        }
    }
}

// From the means of the moments, finds the gain for each component, and the offset, that best give the mask.
kernel void fit(PLANE(out), PLANE(moments)) {
    OPEN(out); OPEN(moments);
    FOR_EACH_PIXEL(x, y, out.width / 4, out.height) {
        const float16 means = PIXEL(float16, moments, x, y);
        const float4 mean = means.s0123;
        // Each is a row of the components' covariance, and then the covariance with the mask.
        const float4 a = means.s4567 - mean.x * mean + (float4)(EPSILON, 0.0f, 0.0f, 0.0f);
        const float4 b = means.s89ab - mean.y * mean + (float4)(0.0f, EPSILON, 0.0f, 0.0f);
        const float4 c = means.scdef - mean.z * mean + (float4)(0.0f, 0.0f, EPSILON, 0.0f);
        // Gaussian elimination is stable on this matrix, even when the components are equal.
        const float4 b1 = b - a * (b.x / a.x), c1 = c - a * (c.x / a.x), c2 = c1 - b1 * (c1.y / b1.y);
        const float third = c2.w / c2.z, second = (b1.w - b1.z * third) / b1.y;
        const float first = (a.w - a.y * second - a.z * third) / a.x;
        const float4 level = mean + 0.5f;
        PIXEL(float4, out, x, y) = (float4)(first, second, third, level.w - first * level.x - second * level.y - third * level.z);
    }
}

// Stretches each row to the output's width, and gives each of its four lanes a row. A weighted plane's first
// three lanes are divided by the fourth, which is left out.
kernel void widen(PLANE(out), PLANE(in), int is_weighted) {
    OPEN(out); OPEN(in);
    const int width = in.width / 4;
    const float scale = (float)width / out.width;
    FOR_EACH_VECTOR_IN(x, y, out.width, in.height) {
        const vfloat places = (TO(float, x + lane_numbers()) + 0.5f) * scale - 0.5f;
        vfloat sums[4] = {0.0f, 0.0f, 0.0f, 0.0f};
        for (int column = (int)(places.s0 + 1.0f) - 1; column < places.s0 + (LANES - 1) * scale + 1.0f; column++) {
            const vfloat weight = vmax(1.0f - vmax(places - column, column - places), (vfloat)(0.0f));
            const float4 pixel = PIXEL(float4, in, clamp_index(column, width), y);
            sums[0] += weight * pixel.x, sums[1] += weight * pixel.y, sums[2] += weight * pixel.z, sums[3] += weight * pixel.w;
        }
        const vfloat gain = is_weighted ? 1.0f / sums[3] : (vfloat)(1.0f);
        UNROLL for (int lane = 0; lane < 4; lane++) {
            if (lane < 3 || !is_weighted) STORE(float, out, x, 4 * y + lane, sums[lane] * gain);
        }
    }
}
