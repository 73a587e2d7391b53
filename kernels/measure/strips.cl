// Sums over rectangles, in two passes. The first cuts a plane into strips of rows, and sums each
// column of each strip into a row of `uint`s. The second adds up neighbouring columns.

#include "measure/bands.cl"

// The first pass: sums `value`, the vector at (x, y), over each `rows` of the `all_rows`.
#define SUM_STRIPS(strips, x, y, rows, all_rows, value)                                                          \
    for (int x = get_global_id(0) * LANES, strip = get_global_id(1); x < strips.width && strip < strips.height; \
         x += get_global_size(0) * LANES) {                                                                      \
        vuint sum = 0;                                                                                           \
        for (int y = strip * rows; y < min(strip * rows + rows, all_rows); y++) sum += TO(uint, value);          \
        STORE(uint, strips, x, strip, sum);                                                                      \
    }

// A CPU's hardware prefetcher does not follow a walk down the columns.
INLINE vsample load_in_strip(const Plane plane, int x, int y, int rows) {
    PREFETCH(ROW(sample, plane, y + rows) + x);
    return load(plane, x, y);
}

// A cell is `width` columns of a strip, and at most 256 samples square. One outside the plane is empty.
INLINE long cell_sum(const Plane strips, int width, int column, int strip) {
    if (strip >= strips.height) return 0;
    global const uint *sums = ROW(uint, strips, strip);
    uint sum = 0;
    for (int x = column * width; x < min(column * width + width, strips.width); x++) sum += sums[x];
    return sum;
}

// A block is two cells by two, and one starts at each cell. Returns the sums of that cell and of
// the block.
INLINE long2 block_sums(const Plane strips, int width, int column, int strip) {
    const long first = cell_sum(strips, width, column, strip);
    const long below = cell_sum(strips, width, column, strip + 1) + cell_sum(strips, width, column + 1, strip + 1);
    return (long2)(first, first + cell_sum(strips, width, column + 1, strip) + below);
}

#define FOR_EACH_BLOCK(column, strip, strips, cell_width) \
    FOR_EACH_ROW(strip, strips.height) FOR_EACH_COLUMN(column, (strips.width + cell_width - 1) / cell_width)
