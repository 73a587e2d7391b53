// Measures how two planes differ.

#include "measure/bands.cl"

#define COMPARED PLANE(totals), PLANE(a), PLANE(b)
#define OPEN_COMPARED OPEN(totals); OPEN(a); OPEN(b); Totals own = NO_TOTALS

// Sums the squares of the differences.
kernel void squared_errors(COMPARED) {
    OPEN_COMPARED;
    FOR_EACH_ROW(y, a.height) FOR_EACH_SPAN(span, 0, a.width) {
        // A span of squares may not fit 32 bits, so their two halves are summed apart.
        vuint low = 0, high = 0;
        ACROSS(x, span, a.width) {
            const vuint gap = UP_TO(uint, a.width, x, gap_between(load(a, x, y), load(b, x, y)));
            low += (gap * gap) & (vuint)(0xffff);
            high += (gap * gap) >> (vuint)(16);
        }
        own.y += sum_of_lanes(low) + (sum_of_lanes(high) << 16);
    }
    FINISH_TOTALS(own);
}

// Windows are 8 samples square, and start at every fourth column and row.
#define WINDOWS_IN(length) max((length) / 4 - 1, 0)
#define WINDOW_ROW(plane, x, y, row) vload8(0, ROW(sample, plane, 4 * (y) + (row)) + 4 * (x))

#if DEPTH > 10
#define WIDE long
#else
#define WIDE int
#endif
typedef JOIN(WIDE, 8) wide8;

INLINE long sum_of(wide8 v) {
    const JOIN(WIDE, 4) halves = v.lo + v.hi;
    return (long)halves.x + halves.y + halves.z + halves.w;
}

// Sums the windows' structural similarity, in units of 2^-24.
kernel void similarities(COMPARED, float2 constants) {
    OPEN_COMPARED;
    FOR_EACH_ROW(y, WINDOWS_IN(a.height)) FOR_EACH_COLUMN(x, WINDOWS_IN(a.width)) {
        wide8 firsts = 0, seconds = 0, squares = 0, products = 0;
        UNROLL for (int row = 0; row < 8; row++) {
            const wide8 first = JOIN(convert_, JOIN(WIDE, 8))(WINDOW_ROW(a, x, y, row));
            const wide8 second = JOIN(convert_, JOIN(WIDE, 8))(WINDOW_ROW(b, x, y, row));
            firsts += first, seconds += second;
            squares += first * first + second * second, products += first * second;
        }
        const long first = sum_of(firsts), second = sum_of(seconds);
        const long means = first * first + second * second, both = first * second;
        const float luminance = (2 * both + constants.x) / (means + constants.x);
        const float structure = (2 * (64 * sum_of(products) - both) + constants.y) /
                                (64 * sum_of(squares) - means + constants.y);
        own.x += convert_long_rte(luminance * structure * 0x1p24f);
    }
    FINISH_TOTALS(own);
}

// Counts the windows whose absolute differences sum to more than `limit`, and finds the largest
// such sum. As in FFmpeg, the first two columns of windows are left out.
kernel void changed_windows(COMPARED, int limit) {
    OPEN_COMPARED;
    FOR_EACH_ROW(y, WINDOWS_IN(a.height)) FOR_EACH_COLUMN(x, WINDOWS_IN(a.width) - 2) {
        wide8 gaps = 0;
        UNROLL for (int row = 0; row < 8; row++) {
            gaps += JOIN(convert_, JOIN(WIDE, 8))(abs_diff(WINDOW_ROW(a, x + 2, y, row), WINDOW_ROW(b, x + 2, y, row)));
        }
        const long gap = sum_of(gaps);
        own.x += gap > limit;
        own.w = GREATER(own.w, gap);
    }
    FINISH_TOTALS(own);
}
