// What takes the place of conv_gpu.cl on tensor cores, with the same items and parts.
//
// A warp does its 32 items together. Each of a quad's four lanes reads one *slot*, which is a column of the
// window in one input block, and sums one output block. It does so for every eighth item. A *step* is four
// slots, and a group takes the weights through local memory, CHUNK steps at a time.

#if ON_TENSOR_CORES

#define SLOTS (INPUT_BLOCKS * KERNEL_X)
#define STEPS ((SLOTS + 3) / 4)
#define CHUNK LESSER_OF(SHARED_VECTORS / (KERNEL_Y * 64), STEPS)

INLINE void FUNCTION(PARAMETERS, int item, int part, local vfloat *shared) {
    const int own = item % 4, quad = item % 32 / 4, first = part * ITEM_BLOCKS;
    global const vfloat *table = VECTORS(TABLE) + first * BLOCK_VECTORS;
    local uint4 *fragments = (local uint4 *)shared;
    int x[4], top[4];
    vfloat sums[4][ITEM_ROWS];
    UNROLL for (int p = 0; p < 4; p++) {
        const uint other = item / 32 * 32 + 8 * p + quad;
        x[p] = other % SIZE.x, top[p] = other / SIZE.x * ITEM_ROWS;
        UNROLL for (int r = 0; r < ITEM_ROWS; r++) sums[p][r] = table[min(own, ITEM_BLOCKS - 1) * BLOCK_VECTORS];
    }
    NO_UNROLL for (int chunk = 0; chunk < STEPS; chunk += CHUNK) {
        if (CHUNK < STEPS) barrier(CLK_LOCAL_MEM_FENCE);
        // Each step and row of the window has a fragment for each half of an output block.
        for (int index = get_local_id(0) / 32; index < CHUNK * KERNEL_Y; index += get_local_size(0) / 32) {
            const int slot = 4 * (chunk + index / KERNEL_Y) + own;
            float2 pairs[LANES];
            FOR_EACH_LANE(lane) {
                const int channel = min(slot / KERNEL_X * LANES + lane, INPUT_CHANNELS - 1);
                const vfloat four = WEIGHT(table, min(quad / 2, ITEM_BLOCKS - 1), index % KERNEL_Y, slot % KERNEL_X, channel);
                pairs[lane] = quad % 2 ? four.odd : four.even;
            }
            fragments[64 * index + item % 32] = split((float4)(pairs[0].x, pairs[1].x, pairs[2].x, pairs[3].x));
            fragments[64 * index + 32 + item % 32] = split((float4)(pairs[0].y, pairs[1].y, pairs[2].y, pairs[3].y));
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        NO_UNROLL for (int step = chunk; step < LESSER_OF(chunk + CHUNK, STEPS); step++) {
            const int block = (4 * step + own) / KERNEL_X, shift = (4 * step + own) % KERNEL_X * DILATION_X - PAD_X;
            const bool is_ragged = INPUT_CHANNELS % LANES || SLOTS % 4;
            const int4 exists = is_ragged ? block * LANES + lane_numbers() < INPUT_CHANNELS : (int4)(-1);
            UNROLL for (int p = 0; p < 4; p += 2) {
                uint4 values[ROW_SPAN][2];
                UNROLL for (int q = 0; q < 2; q++) {
                    const int column = x[p + q] * STRIDE_X + shift;
                    UNROLL for (int j = 0; j < ROW_SPAN; j++) {
                        const int row = top[p + q] * STRIDE_Y - PAD_Y + j;
                        // Loads behind branches would wait for each other, so the padding is masked.
                        const vfloat value = INPUT(clamp(column, 0, INPUT_SIZE.x - 1), clamp(row, 0, INPUT_SIZE.y - 1),
                                                   min(block, INPUT_BLOCKS - 1));
                        const int is_inside = is_within(column, INPUT_SIZE.x) & is_within(row, INPUT_SIZE.y);
                        values[j][q] = split(as_float4(as_int4(value) & exists & -is_inside));
                    }
                }
                UNROLL for (int j = 0; j < KERNEL_Y; j++) {
                    local const uint4 *fragment = fragments + 64 * ((step - chunk) * KERNEL_Y + j) + item % 32;
                    const uint4 weights[2] = {fragment[0], fragment[32]};
                    UNROLL for (int r = 0; r < ITEM_ROWS; r++) {
                        multiply_add(&sums[p][r], &sums[p + 1][r], values[r * STRIDE_Y + j * DILATION_Y], weights);
                    }
                }
            }
        }
    }
    if (own >= ITEM_BLOCKS) return;
    UNROLL for (int p = 0; p < 4; p++) {
        UNROLL for (int r = 0; r < ITEM_ROWS; r++) {
            sums[p][r] = VALUE(x[p], min(top[p] + r, SIZE.y - 1), (first + own), sums[p][r]);
        }
    }
    UNROLL for (int p = 0; p < 4; p++) {
        UNROLL for (int r = 0; r < ITEM_ROWS; r++) {
            if (top[p] + r < SIZE.y) OUTPUT(x[p], top[p] + r, first + own, sums[p][r]);
        }
    }
}

#undef SLOTS
#undef STEPS
#undef CHUNK
#endif
