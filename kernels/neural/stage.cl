// A template for a stage without a dense convolution.

INLINE void FUNCTION(PARAMETERS, int item, int part, local vfloat *shared) {
#if CPU_SCHEDULE
    for (int block = 0; block < BLOCKS; block++) {
        for (int x = 0; x < SIZE.x; x++) OUTPUT(x, item, block, VALUE(x, item, block, 0.0f));
    }
#else
    const int y = item / SIZE.x, x = item - y * SIZE.x;
    if (y < SIZE.y) OUTPUT(x, y, part, VALUE(x, y, part, 0.0f));
#endif
}
