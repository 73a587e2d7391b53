#include "measure/bands.cl"

// Counts the samples that are at most `limit`.
kernel void count_dark(PLANE(totals), PLANE(in), int limit) {
    OPEN(totals); OPEN(in);
    Sums own = 0;
    FOR_EACH_ROW(y, in.height) {
        vuint count = 0;
        ACROSS(x, 0, in.width) {
            count += up_to(in.width, x, TO(uint, load(in, x, y) <= (vsample)((sample)limit)) & (vuint)(1));
        }
        own.s0 += sum_of_lanes(count);
    }
    FINISH_SUMS(own);
}
