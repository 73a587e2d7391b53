// What `palettegen` knows of the pixels so far. census.rs describes the layout.

#define SLOTS (2 * COLUMNS - 1)
#define MAX_COLOURS 256

#define IS_VISIBLE(pixel) (((pixel) >> 24) != 0)

// Each cell draws one of the pixels that fall on it, by weighted reservoir sampling: a pixel takes
// the place of the last with a chance of its importance in the total so far. The row after the
// cells is only carried over.
kernel void draw_samples(PLANE(next), PLANE(previous), PLANE(in), PLANE(before), int is_fresh,
                         int accumulates, int skips_unchanged) {
    OPEN(next); OPEN(previous); OPEN(in); OPEN(before);
    const int rows = next.height - 1;
    const bool continues = accumulates && !is_fresh;
    FOR_EACH_VECTOR_IN(column, row, COLUMNS, next.height) {
        vint drawn = continues ? LOAD(int, previous, column, row) : (vint)(0);
        vint total = continues ? LOAD(int, previous, COLUMNS + column, row) : (vint)(0);
        const vuint cell = TO(uint, row * COLUMNS + column + lane_numbers()) * 0x2C1B3C6Du;
        for (int y = row; row < rows && y < in.height; y += rows) {
            for (int x = column; x < in.width; x += COLUMNS) {
                const vint pixel = LOAD(int, in, x, y);
                vint counts = x + lane_numbers() < in.width && IS_VISIBLE(pixel);
                if (continues && skips_unchanged) counts = counts && pixel != LOAD(int, before, x, y);
                // These are masks, since Oclgrind miscomputes a choice between two constant vectors here.
                const vint is_detail = pixel != LOAD(int, in, x - 1, y);
                const vint importance = counts & (1 + (is_detail & (DETAIL_IMPORTANCE - 1)));
                total += importance;
                vuint random = (cell + TO(uint, total)) * 0x9E3779B1u;
                random = (random ^ random >> 15) * 0x85EBCA6Bu;
                const vint is_drawn = TO(float, random >> 8) * TO(float, total) < TO(float, importance) * 0x1p24f;
                drawn = is_drawn ? (pixel & 0xFFFFFF) | importance << 24 : drawn;
            }
        }
        STORE(int, next, column, row, drawn);
        STORE(int, next, COLUMNS + column, row, total);
    }
}

// Adds each colour to a hash set, until that has more than a palette holds. Each work-item takes a
// band of rows.
kernel void collect_colours(PLANE(set), PLANE(in)) {
    OPEN(set); OPEN(in);
    volatile global int *slots = ROW(int, set, 0), *size = slots + SLOTS;
    const int band = get_global_id(0), bands = get_global_size(0);
    if (atomic_add(size, 0) > MAX_COLOURS) return;
    // This spares most pixels the atomic operations.
    int added[SLOTS] = {0};
    for (int y = in.height * band / bands; y < in.height * (band + 1) / bands; y++) {
        for (int x = 0; x < in.width; x++) {
            const int pixel = ROW(int, in, y)[x], colour = pixel | 255 << 24;
            const int home = ((uint)colour * 0x9E3779B1u >> 16) * SLOTS >> 16;
            if (added[home] == colour || !IS_VISIBLE(pixel)) continue;
            added[home] = colour;
            for (int slot = home;; slot = (slot + 1) % SLOTS) {
                const int found = atomic_cmpxchg(slots + slot, 0, colour);
                if (atomic_add(size, found == 0) > MAX_COLOURS) return;
                if (found == 0 || found == colour) break;
            }
        }
    }
}
