// How much a picture has changed, and the memory of the picture that it is compared with.
//
// A flag is a plane of one `int`, which is negative for true. The device sets and reads it by
// itself, so that the next frame need not wait for the host.

#include "measure/bands.cl"

// Sums the absolute differences. With `is_void`, the sum is 0.
kernel void sum_gaps(PLANE(totals), PLANE(a), PLANE(b), int is_void) {
    OPEN(totals); OPEN(a); OPEN(b);
    Sums own = 0;
    FOR_EACH_ROW(y, is_void ? 0 : a.height) FOR_EACH_SPAN(span, 0, a.width) {
        vpartial sum = 0;
        ACROSS(x, span, a.width) sum += UP_TO(PARTIAL, a.width, x, gap_between(load(a, x, y), load(b, x, y)));
        own.s0 += SUM_OF_LANES(sum);
    }
    FINISH_SUMS(own);
}

// Cuts `gaps` into `parts`, and sets the flag if the sum of any is over the limit.
kernel void exceeds(PLANE(flag), PLANE(gaps), int parts, uint2 limit, int is_forced) {
    OPEN(flag); OPEN(gaps);
    if (get_global_id(0) > 0 || get_global_id(1) > 0) return;
    const int rows = gaps.height / parts;
    bool is_over = is_forced;
    for (int y = 0; y < gaps.height; y += rows) is_over |= sums_of_rows(gaps, y, y + rows).s0 > (long)upsample(limit.y, limit.x);
    *ROW(int, flag, 0) = is_over ? -1 : 0;
}

// Replaces the kept picture if the flag is set.
kernel void remember(PLANE(out), PLANE(frame), PLANE(kept), PLANE(flag)) {
    OPEN(out); OPEN(frame); OPEN(kept); OPEN(flag);
    const bool is_new = *ROW(int, flag, 0) < 0;
    FOR_EACH_VECTOR(x, y, out) store(out, x, y, is_new ? load(frame, x, y) : load(kept, x, y));
}
