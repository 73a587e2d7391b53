// Reduces each block to one value: first its columns, and then their results.

#define MEAN 0
#define MINIMUM 1
#define COMBINED(mode, a, b, lesser, greater) \
    ((mode) == MEAN ? (a) + (b) : (mode) == MINIMUM ? lesser(a, b) : greater(a, b))

// `columns` has a row for each row of blocks.
kernel void pixelize_columns(PLANE(columns), PLANE(in), int2 block, int mode) {
    OPEN(columns); OPEN(in);
    FOR_EACH_VECTOR(x, y, columns) {
        const int top = y * block.y, bottom = min(top + block.y, in.height);
        vuint total = TO(uint, load(in, x, top));
        for (int row = top + 1; row < bottom; row++) {
            total = COMBINED(mode, total, TO(uint, load(in, x, row)), vmin, vmax);
        }
        STORE(uint, columns, x, y, total);
    }
}

// Writes each block's value across its width. It takes one lane, and a grid of the blocks.
kernel void pixelize_blocks(PLANE(rows), PLANE(columns), int2 block, int mode, int height) {
    OPEN(rows); OPEN(columns);
    FOR_EACH_VECTOR_IN(x, y, (rows.width + block.x - 1) / block.x, rows.height) {
        const int left = x * block.x, right = min(left + block.x, rows.width);
        global const uint *totals = ROW(uint, columns, y);
        ulong total = totals[left];
        for (int i = left + 1; i < right; i++) total = COMBINED(mode, total, (ulong)totals[i], min, max);
        if (mode == MEAN) total /= (right - left) * min(block.y, height - y * block.y);
        for (int i = left; i < right; i++) ROW(sample, rows, y)[i] = total;
    }
}
