// A template for a stage with a dense convolution, on a CPU.
//
// The sums for PIXELS adjacent pixels of AT_ONCE blocks fill the registers. Their input is first staged on
// the stack with its padding, so the inner loop tests nothing, and a fused input is computed once.
#ifdef __AVX512F__
#define AT_ONCE (BLOCKS % 3 == 0 ? 3 : BLOCKS % 2 == 0 ? 2 : 1)
#define PIXELS (AT_ONCE == 1 ? 16 : 8)
#define SPARE_VECTORS (30 - AT_ONCE * PIXELS)
#else
#define PIXELS 4
#define AT_ONCE 1
#define SPARE_VECTORS 3
#endif
// If registers are left for their weights, a row's taps are done together, and so share each load.
#define TAPS (STRIDE_X == DILATION_X && AT_ONCE * KERNEL_X <= SPARE_VECTORS ? KERNEL_X : 1)
#define SPAN ((PIXELS - 1) * STRIDE_X + (KERNEL_X - 1) * DILATION_X + 1)

INLINE void FUNCTION(PARAMETERS, int y, int part, local vfloat *shared) {
    for (int left = 0; left < SIZE.x; left += PIXELS) {
        vfloat staged[KERNEL_Y][SPAN][INPUT_BLOCKS];
        const int start = left * STRIDE_X - PAD_X;
        for (int j = 0; j < KERNEL_Y; j++) {
            const int row = y * STRIDE_Y - PAD_Y + j * DILATION_Y;
            const int width = is_within(row, INPUT_SIZE.y) ? INPUT_SIZE.x : 0;
            NO_UNROLL for (int block = 0; block < INPUT_BLOCKS; block++) {
                for (int i = 0; i < SPAN; i++) {
                    const int x = start + i;
                    staged[j][i][block] = LIKELY(is_within(x, width)) ? INPUT(x, row, block) : (vfloat)(0.0f);
                }
            }
        }
        NO_UNROLL for (int first = 0; first < BLOCKS; first += AT_ONCE) {
            global const vfloat *table = VECTORS(TABLE) + first * BLOCK_VECTORS;
            vfloat sums[AT_ONCE][PIXELS];
            UNROLL for (int b = 0; b < AT_ONCE; b++) {
                UNROLL for (int p = 0; p < PIXELS; p++) sums[b][p] = table[b * BLOCK_VECTORS];
            }
            NO_UNROLL for (int j = 0; j < KERNEL_Y; j++) {
                NO_UNROLL for (int i = 0; i < KERNEL_X; i += TAPS) {
                    private const float *window = (private const float *)staged[j][i * DILATION_X];
                    NO_UNROLL for (int channel = 0; channel < INPUT_CHANNELS; channel++) {
                        UNROLL for (int column = 0; column < PIXELS + TAPS - 1; column++) {
                            const float value = window[column * STRIDE_X * INPUT_BLOCKS * LANES + channel];
                            UNROLL for (int tap = 0; tap < TAPS; tap++) {
                                if (!is_within(column - tap, PIXELS)) continue;
                                UNROLL for (int b = 0; b < AT_ONCE; b++) {
                                    sums[b][column - tap] += value * WEIGHT(table, b, j, i + tap, channel);
                                }
                            }
                        }
                    }
                }
            }
            // The sums can stay in registers only if no loop with a variable index reads them.
            vfloat results[AT_ONCE][PIXELS];
            UNROLL for (int b = 0; b < AT_ONCE; b++) {
                UNROLL for (int p = 0; p < PIXELS; p++) results[b][p] = sums[b][p];
            }
            const int count = SIZE.x - left < PIXELS ? SIZE.x - left : PIXELS;
            NO_UNROLL for (int b = 0; b < AT_ONCE; b++) {
                for (int p = 0; p < count; p++) {
                    OUTPUT(left + p, y, first + b, VALUE((left + p), y, (first + b), results[b][p]));
                }
            }
        }
    }
}

#undef PIXELS
#undef AT_ONCE
#undef SPARE_VECTORS
#undef TAPS
#undef SPAN
