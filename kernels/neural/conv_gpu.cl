// A template for a stage with a dense convolution, on a GPU.
//
// An item is ITEM_ROWS rows of a column, and a part is ITEM_BLOCKS blocks. Neighbouring items are
// neighbouring columns, so their loads are coalesced. A group whose items have several rows takes
// the weights through local memory, CHUNK input blocks at a time.

#if !ON_TENSOR_CORES

#define SHARES_WEIGHTS (ITEM_ROWS > 1 && HAS_FULL_GROUP)
#define TAPS (KERNEL_Y * KERNEL_X)
#define CHUNK (SHARES_WEIGHTS ? LESSER_OF(SHARED_VECTORS / (ITEM_BLOCKS * TAPS * LANES), INPUT_BLOCKS) : INPUT_BLOCKS)

INLINE void FUNCTION(PARAMETERS, int item, int part, local vfloat *shared) {
    const int x = item % SIZE.x, top = item / SIZE.x * ITEM_ROWS, first = part * ITEM_BLOCKS;
    global const vfloat *table = VECTORS(TABLE) + first * BLOCK_VECTORS;
    if (!SHARES_WEIGHTS && top >= SIZE.y) return;
    vfloat sums[ITEM_BLOCKS][ITEM_ROWS];
    UNROLL for (int b = 0; b < ITEM_BLOCKS; b++) {
        UNROLL for (int r = 0; r < ITEM_ROWS; r++) sums[b][r] = table[b * BLOCK_VECTORS];
    }
    NO_UNROLL for (int chunk = 0; chunk < INPUT_BLOCKS; chunk += CHUNK) {
#if SHARES_WEIGHTS
        if (CHUNK < INPUT_BLOCKS) barrier(CLK_LOCAL_MEM_FENCE);
        for (int index = get_local_id(0); index < ITEM_BLOCKS * TAPS * CHUNK * LANES; index += get_local_size(0)) {
            const int run = index / (CHUNK * LANES);
            const int channel = min(chunk * LANES + index % (CHUNK * LANES), INPUT_CHANNELS - 1);
            shared[index] = WEIGHT(table, run / TAPS, 0, run % TAPS, channel);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
#if ITEM_ROWS == 1 && KERNEL_X == 1
        _Pragma("unroll 4")
#else
        NO_UNROLL
#endif
        for (int block = chunk; block < LESSER_OF(chunk + CHUNK, INPUT_BLOCKS); block++) {
            _Pragma("unroll 3") for (int i = 0; i < KERNEL_X; i++) {
                const int column = x * STRIDE_X - PAD_X + i * DILATION_X;
                const int height = is_within(column, INPUT_SIZE.x) ? INPUT_SIZE.y : 0;
                float values[ROW_SPAN][LANES];
                UNROLL for (int j = 0; j < ROW_SPAN; j++) {
                    const int row = top * STRIDE_Y - PAD_Y + j;
                    const vfloat value = is_within(row, height) ? INPUT(column, row, block) : (vfloat)(0.0f);
                    values[j][0] = value.s0, values[j][1] = value.s1, values[j][2] = value.s2, values[j][3] = value.s3;
                }
                UNROLL for (int j = 0; j < KERNEL_Y; j++) {
                    FOR_EACH_LANE(lane) {
                        if (INPUT_CHANNELS % LANES && block * LANES + lane >= INPUT_CHANNELS) continue;
                        UNROLL for (int b = 0; b < ITEM_BLOCKS; b++) {
                            const vfloat weight = SHARES_WEIGHTS
                                ? shared[((b * TAPS + j * KERNEL_X + i) * CHUNK + block - chunk) * LANES + lane]
                                : WEIGHT(table, b, j, i, block * LANES + lane);
                            UNROLL for (int r = 0; r < ITEM_ROWS; r++) {
                                sums[b][r] += values[r * STRIDE_Y + j * DILATION_Y][lane] * weight;
                            }
                        }
                    }
                }
            }
        }
    }
    // No load waits for a store, if all the values come first.
    UNROLL for (int r = 0; r < ITEM_ROWS; r++) {
        const int y = min(top + r, SIZE.y - 1);
        UNROLL for (int b = 0; b < ITEM_BLOCKS; b++) sums[b][r] = VALUE(x, y, (first + b), sums[b][r]);
    }
    UNROLL for (int r = 0; r < ITEM_ROWS; r++) {
        UNROLL for (int b = 0; b < ITEM_BLOCKS; b++) {
            if (top + r < SIZE.y) OUTPUT(x, top + r, first + b, sums[b][r]);
        }
    }
}

#undef SHARES_WEIGHTS
#undef TAPS
#undef CHUNK
#endif
