#include "measure/bands.cl"

typedef JOIN(ulong, LANES) vulong;

INLINE vulong products(vuint a, vuint b) {
    return JOIN(convert_, JOIN(ulong, LANES))(a) * JOIN(convert_, JOIN(ulong, LANES))(b);
}

INLINE long sum_of_long_lanes(vulong v) {
    ulong lanes[LANES], sum = 0;
    JOIN(vstore, LANES)(v, 0, lanes);
    FOR_EACH_LANE(lane) sum += lanes[lane];
    return sum;
}

// The sums from which the host works out a component's mean, deviation and checksum. They are, in
// order, of: the samples; their squares; the bytes that store them, which are `shift` bits up;
// those times their column; those times their row; and the high bytes alone.
kernel void moments(PLANE(totals), PLANE(in), int shift) {
    OPEN(totals); OPEN(in);
    Sums own = 0;
    vulong squares = 0, by_column = 0;
    FOR_EACH_ROW(y, in.height) FOR_EACH_SPAN(span, 0, in.width) {
        vuint samples = 0, bytes = 0, high_bytes = 0;
        ACROSS(x, span, in.width) {
            const vuint value = UP_TO(uint, in.width, x, load(in, x, y));
            const vuint stored = DEPTH > 8 ? value << (vuint)(shift) : value;
            const vuint high = stored >> (vuint)(8), both = (stored & (vuint)(255)) + high;
            samples += value, bytes += both, high_bytes += high;
            squares += products(value, value);
            by_column += products(both, TO(uint, lane_numbers() + x));
        }
        const long row = sum_of_lanes(bytes);
        own += (Sums)(sum_of_lanes(samples), 0, row, 0, row * y, sum_of_lanes(high_bytes), 0, 0);
    }
    own.s1 = sum_of_long_lanes(squares);
    own.s3 = sum_of_long_lanes(by_column);
    FINISH_SUMS(own);
}
