#include "measure/bands.cl"

#if DEPTH > 14
#define SIGNED int
#else
#define SIGNED short
#endif
typedef JOIN(v, SIGNED) vsigned;

#define AT(plane, y) TO(SIGNED, load(plane, x, y))
#define DISTANCE(a, b) UP_TO(PARTIAL, current.width, x, vmax((a) - (b), (b) - (a)))

// Sums how badly each row of the previous, the next and the current frame fits between the current
// frame's rows above and below it, and then how far the row is from the previous frame's. The even
// rows' four sums come first, and then the odd rows'.
kernel void field_misfits(PLANE(totals), PLANE(previous), PLANE(current), PLANE(next)) {
    OPEN(totals); OPEN(previous); OPEN(current); OPEN(next);
    Sums own = 0;
    FOR_EACH_ROW(row, max(current.height - 4, 0)) FOR_EACH_SPAN(span, 0, current.width) {
        const int y = row + 2;
        vpartial of_previous = 0, of_next = 0, of_current = 0, change = 0;
        ACROSS(x, span, current.width) {
            const vsigned around = AT(current, y - 1) + AT(current, y + 1);
            const vsigned before = AT(previous, y), now = AT(current, y), after = AT(next, y);
            of_previous += DISTANCE(around, before + before);
            of_next += DISTANCE(around, after + after);
            of_current += DISTANCE(around, now + now);
            change += DISTANCE(now, before);
        }
        const long4 sums =
            (long4)(SUM_OF_LANES(of_previous), SUM_OF_LANES(of_next), SUM_OF_LANES(of_current), SUM_OF_LANES(change));
        if (y & 1) own.hi += sums;
        else own.lo += sums;
    }
    FINISH_SUMS(own);
}
