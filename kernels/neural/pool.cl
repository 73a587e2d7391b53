// A template for a pooling. A kernel size of 0 stands for the input's size.

INLINE vfloat FUNCTION(PARAMETERS, int x, int y, int block) {
    vfloat total = IS_MAX ? -INFINITY : 0.0f;
    int count = 0;
#if KERNEL_X == 1
    _Pragma("unroll 8")
#endif
    for (int j = 0; j < (KERNEL_Y ? KERNEL_Y : INPUT_SIZE.y); j++) {
        const int row = y * STRIDE_Y - PAD_Y + j * DILATION_Y;
        _Pragma("unroll 8") for (int i = 0; i < (KERNEL_X ? KERNEL_X : INPUT_SIZE.x); i++) {
            const int column = x * STRIDE_X - PAD_X + i * DILATION_X;
            // A window that is one pixel or the whole input along an axis cannot leave the input there.
            if (KERNEL_X > 1 && !is_within(column, INPUT_SIZE.x)) continue;
            if (KERNEL_Y > 1 && !is_within(row, INPUT_SIZE.y)) continue;
            const vfloat value = INPUT(column, row, block);
            total = IS_MAX ? vmax(total, value) : total + value;
            count++;
        }
    }
    return IS_MAX ? total : total * (1.0f / count);
}
