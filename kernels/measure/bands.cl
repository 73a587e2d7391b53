// For kernels in which each work-group takes a band of a plane's rows, and writes one row of the
// plane `totals`. That row is either `Totals` or `Sums`.

#include "reduction.cl"

// These run the statement that follows for this work-item's share of the rows, or of the columns.
#define FOR_EACH_ROW(y, count)                                                        \
    for (int y = (count) * (int)get_group_id(1) / totals.height + get_local_id(1);   \
         y < (count) * ((int)get_group_id(1) + 1) / totals.height; y += get_local_size(1))
#define FOR_EACH_COLUMN(x, count) for (int x = get_local_id(0); x < (count); x += get_local_size(0))

// A row is summed in spans of 32 vectors for each work-item. Values up to 2047 then fit 16-bit
// lanes, which are much faster on a CPU. `vpartial` holds the sums of values up to twice PEAK.
#if DEPTH > 10
#define PARTIAL uint
#else
#define PARTIAL ushort
#endif
typedef JOIN(v, PARTIAL) vpartial;

#define STEP ((int)get_local_size(0) * LANES)
#define FOR_EACH_SPAN(span, from, end) for (int span = (from) + get_local_id(0) * LANES; span < (end); span += 32 * STEP)
#define ACROSS(x, span, end) for (int x = span; x < min(span + 32 * STEP, end); x += STEP)

// Converts the vector at column `x` to T, and clears the lanes at or past `end`.
#define UP_TO(T, end, x, lanes) (TO(T, lanes) & TO(T, TO(short, lane_numbers()) < (vshort)((short)((end) - (x)))))

// The sum must fit 32 bits.
#define SUM_OF_LANES(v) sum_of_lanes(TO(uint, v))
INLINE long sum_of_lanes(vuint v) {
    uint lanes[LANES], sum = 0;
    WRITE(uint, private, lanes, v);
    FOR_EACH_LANE(lane) sum += lanes[lane];
    return sum;
}

INLINE vsample gap_between(vsample a, vsample b) {
    return vmax(a, b) - vmin(a, b);
}

// Up to eight sums, whose meaning is the kernel's own.
typedef long8 Sums;

INLINE Sums sums_of_rows(const Plane sums, int from, int end) {
    Sums all = 0;
    for (int y = from; y < end; y++) all += vload8(0, ROW(long, sums, y));
    return all;
}

// A kernel ends with one of these, under the rules of REDUCE_GROUP.
#define FINISH_TOTALS(own) REDUCE_GROUP(own) if (item_in_group() == 0) store_totals(totals, get_group_id(1), own)
#define FINISH_SUMS(own) \
    REDUCE_GROUP_BY(Sums, PLUS, own) if (item_in_group() == 0) vstore8(own, 0, ROW(long, totals, get_group_id(1)))
