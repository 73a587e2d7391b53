#include "measure/bands.cl"

// Counts the samples that are at most `limit`.
kernel void count_dark(PLANE(totals), PLANE(in), int limit) {
    OPEN(totals); OPEN(in);
    Sums own = 0;
    const vsample brightest = (vsample)((sample)limit);
    FOR_EACH_ROW(y, in.height) FOR_EACH_SPAN(span, 0, in.width) {
        vushort count = 0;
        ACROSS(x, span, in.width) count += UP_TO(ushort, in.width, x, load(in, x, y) <= brightest) & (vushort)(1);
        own.s0 += SUM_OF_LANES(count);
    }
    FINISH_SUMS(own);
}
