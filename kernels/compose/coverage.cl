#include "colour.cl"

// Sums an alpha plane over the pixels of each subsampled sample, times `gain`.
kernel void coverage(PLANE(out), PLANE(alpha), float gain) {
    OPEN(out); OPEN(alpha);
    FOR_EACH_VECTOR(x, y, out) {
        const Patch patch = load_patch(alpha, x, y);
        vfloat sum = 0.0f;
        FOR_EACH_IN_PATCH(row, column) sum += patch.at[row][column];
        store_result(out, x, y, as_result(sum * gain));
    }
}
