// The operators that read a stored tensor. Each returns one vector of its output.
// All arguments after `block` are literals, except tables. neural/operator.rs describes them.

#include "neural/tensor.cl"
#include "neural/elementwise.cl"
#include "neural/conv.cl"

// For each block, the table has its biases and then a vector for each tap.
INLINE vfloat depthwise(TENSOR(in), int x, int y, int block, global const vfloat *table, int2 taps,
                        int2 stride, int2 dilation, int2 padding) {
    table += block * (1 + taps.x * taps.y);
    const int2 size = TENSOR_SIZE(in);
    const int left = x * stride.x - padding.x, top = y * stride.y - padding.y;
    const bool is_inner = left >= 0 && left + (taps.x - 1) * dilation.x < size.x;
    vfloat sum = table[0];
    UNROLL for (int j = 0; j < taps.y; j++) {
        if (!is_within(top + j * dilation.y, size.y)) continue;
        global const vfloat *row = TENSOR_ROW(in, top + j * dilation.y, block);
        global const vfloat *weights = table + 1 + j * taps.x;
        // With a sum for each row, the additions need not wait for each other.
        vfloat along = 0.0f;
        if (CPU_SCHEDULE && LIKELY(is_inner)) {
            UNROLL for (int i = 0; i < taps.x; i++) along += row[left + i * dilation.x] * weights[i];
        } else {
            UNROLL for (int i = 0; i < taps.x; i++) {
                const int column = left + i * dilation.x;
                if (is_within(column, size.x)) along += row[column] * weights[i];
            }
        }
        sum += along;
    }
    return sum;
}

INLINE float resize_weight(int tap, float fraction, int taps, float a) {
    const float offset = tap - (taps - 1) / 2 - fraction, d = offset < 0.0f ? -offset : offset;
    if (taps < 4) return taps == 1 ? 1.0f : 1.0f - d;
    return d <= 1.0f ? ((a + 2.0f) * d - (a + 3.0f)) * d * d + 1.0f : a * (((d - 5.0f) * d + 8.0f) * d - 4.0f);
}

INLINE vfloat resize(TENSOR(in), int x, int y, int block, int3 across, int3 down, int taps, float cubic_a) {
    const int2 size = TENSOR_SIZE(in);
    // One more unit keeps the places above zero.
    const uint place_x = x * across.x + across.y + across.z, place_y = y * down.x + down.y + down.z;
    const int left = place_x / across.z - 1 - (taps - 1) / 2, top = place_y / down.z - 1 - (taps - 1) / 2;
    const float fraction_x = (int)(place_x % across.z) * (1.0f / across.z);
    const float fraction_y = (int)(place_y % down.z) * (1.0f / down.z);
    vfloat sum = 0.0f;
    UNROLL for (int j = 0; j < taps; j++) {
        global const vfloat *row = TENSOR_ROW(in, clamp_index(top + j, size.y), block);
        vfloat along = 0.0f;
        UNROLL for (int i = 0; i < taps; i++) {
            along += row[clamp_index(left + i, size.x)] * resize_weight(i, fraction_x, taps, cubic_a);
        }
        sum += along * resize_weight(j, fraction_y, taps, cubic_a);
    }
    return sum;
}

// `border` is 0 for zeros, 1 to repeat the edge and 2 to reflect.
INLINE vfloat pad(TENSOR(in), int x, int y, int block, int2 before, int border) {
    const int2 size = TENSOR_SIZE(in);
    int2 at = (int2)(x, y) - before;
    if (border == 0 && !(is_within(at.x, size.x) && is_within(at.y, size.y))) return 0.0f;
    if (border == 2) at = size - 1 - convert_int2(abs(size - 1 - convert_int2(abs(at))));
    return TENSOR_ROW(in, clamp_index(at.y, size.y), block)[clamp_index(at.x, size.x)];
}

// Replaces those lanes of `others` that belong to the `count` channels from `to` on.
INLINE vfloat copy_channels(TENSOR(in), int x, int y, int block, int from, int to, int count, vfloat others) {
    if (block < to / LANES || block > (to + count - 1) / LANES) return others;
    const int shift = (from - to) & (LANES - 1), first = block + (from - to - shift) / LANES;
    float lanes[2 * LANES];
    UNROLL for (int i = 0; i < 2; i++) {
        WRITE(float, private, lanes + i * LANES, TENSOR_ROW(in, y, clamp_index(first + i, in_blocks))[x]);
    }
    const vint channel = block * LANES + lane_numbers();
    return (channel >= to) & (channel < to + count) ? READ(float, private, lanes + shift) : others;
}

INLINE vfloat depth_to_space(TENSOR(in), uint x, uint y, int block, int channels, int2 size, int2 steps) {
    const uint within = y % size.y * size.x + x % size.x;
    float lanes[LANES];
    FOR_EACH_LANE(lane) {
        const uint channel = block * LANES + lane, source = channel * steps.x + within * steps.y;
        const bool exists = lane < channels && channel < channels;
        global const vfloat *vector = TENSOR_ROW(in, (int)(y / size.y), (int)(exists ? source / LANES : 0));
        lanes[lane] = exists ? ((global const float *)(vector + x / size.x))[source % LANES] : 0.0f;
    }
    return READ(float, private, lanes);
}
