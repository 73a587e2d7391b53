// What the templates for a dense convolution share.
//
// For each block of output channels, its table has a vector of biases, and then a vector of weights for
// each row and column of the window and each input channel.

#define INPUT_BLOCKS ((INPUT_CHANNELS + LANES - 1) / LANES)
#define BLOCK_VECTORS (1 + KERNEL_Y * KERNEL_X * INPUT_CHANNELS)
#define WEIGHT(table, block, j, i, channel) \
    (table)[(block) * BLOCK_VECTORS + 1 + ((j) * KERNEL_X + (i)) * INPUT_CHANNELS + (channel)]

// The input rows that a GPU's item reads.
#define ROW_SPAN ((ITEM_ROWS - 1) * STRIDE_Y + (KERNEL_Y - 1) * DILATION_Y + 1)
#define LESSER_OF(a, b) ((a) < (b) ? (a) : (b))

// The host defines TENSOR_CORES for NVIDIA's GPUs from Ampere on, whose driver takes inline PTX.
#if !defined(TENSOR_CORES) || CPU_SCHEDULE
#define ON_TENSOR_CORES 0
#else
#define ON_TENSOR_CORES \
    (HAS_FULL_GROUP && ITEM_ROWS > 1 && ITEM_BLOCKS > 1 && KERNEL_X * KERNEL_Y > 1 && INPUT_CHANNELS >= 8)

INLINE uint as_bfloats(float2 pair) {
    uint both;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(pair.y), "f"(pair.x));
    return both;
}

// Returns four floats as two pairs of bfloat16, and then what those leave over as two more pairs. Together
// they have 16 bits of precision, and the whole range of a float.
INLINE uint4 split(float4 values) {
    const uint2 high = (uint2)(as_bfloats(values.lo), as_bfloats(values.hi));
    const float4 rest = values - as_float4((uint4)(high.x << 16, high.x & 0xffff0000, high.y << 16, high.y & 0xffff0000));
    return (uint4)(high, as_bfloats(rest.lo), as_bfloats(rest.hi));
}

// A warp's product of 16 by 16 `values` and 16 by 8 `weights`, in the lanes that `mma.m16n8k16` gives them.
INLINE float4 mma(float4 sums, uint2 upper, uint2 lower, uint2 weights) {
    float a = sums.x, b = sums.y, c = sums.z, d = sums.w;
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(a), "+f"(b), "+f"(c), "+f"(d)
        : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(weights.x), "r"(weights.y));
    return (float4)(a, b, c, d);
}

// Adds to this lane's sums for two pixels. `values` has those pixels, and `weights` is for each half of the
// sums. Of the four products of split numbers, that of the two rests is too small to matter.
INLINE void multiply_add(vfloat *upper, vfloat *lower, const uint4 values[2], const uint4 weights[2]) {
    float4 sums[2] = {(float4)(upper->lo, lower->lo), (float4)(upper->hi, lower->hi)};
    UNROLL for (int n = 0; n < 2; n++) {
        sums[n] = mma(sums[n], values[0].hi, values[1].hi, weights[n].lo);
        sums[n] = mma(sums[n], values[0].lo, values[1].lo, weights[n].hi);
        sums[n] = mma(sums[n], values[0].lo, values[1].lo, weights[n].lo);
    }
    *upper = (float4)(sums[0].lo, sums[1].lo), *lower = (float4)(sums[0].hi, sums[1].hi);
}

#endif
