// How much a frame differs from the one before: in all, and in the block where it differs most.

#include "measure/strips.cl"

kernel void gaps_in_strips(PLANE(out), PLANE(a), PLANE(b), int rows) {
    OPEN(out); OPEN(a); OPEN(b);
    SUM_STRIPS(out, x, y, rows, a.height, gap_between(load_in_strip(a, x, y, rows), load_in_strip(b, x, y, rows)))
}

// `widths` has the width of a cell in the first plane and in the other two, or 0 if those are left out.
kernel void gaps_in_blocks(PLANE(totals), PLANE(a), PLANE(b), PLANE(c), int2 widths) {
    OPEN(totals); OPEN(a); OPEN(b); OPEN(c);
    Totals own = NO_TOTALS;
    FOR_EACH_BLOCK(column, strip, a, widths.x) {
        const long2 sums = block_sums(a, widths.x, column, strip) + block_sums(b, widths.y, column, strip) +
                           block_sums(c, widths.y, column, strip);
        own.x += sums.x;
        own.w = GREATER(own.w, sums.y);
    }
    FINISH_TOTALS(own);
}
