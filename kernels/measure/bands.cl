// For kernels in which each work-group takes a band of a plane's rows, and writes one row of the
// plane `totals`. That row is either `Totals` or `Sums`.

#include "reduction.cl"

// These run the statement that follows for this work-item's share of the rows, of the columns, or
// of the vectors that start from column `from` up to `end`.
#define FOR_EACH_ROW(y, count)                                                        \
    for (int y = (count) * (int)get_group_id(1) / totals.height + get_local_id(1);   \
         y < (count) * ((int)get_group_id(1) + 1) / totals.height; y += get_local_size(1))
#define FOR_EACH_COLUMN(x, count) for (int x = get_local_id(0); x < (count); x += get_local_size(0))
#define ACROSS(x, from, end) \
    for (int x = (from) + get_local_id(0) * LANES; x < (end); x += get_local_size(0) * LANES)

// Clears those lanes of the vector at column `x` that lie at or past `end`.
INLINE vuint up_to(int end, int x, vuint v) {
    if (LIKELY(x <= end - LANES)) return v;
    return lane_numbers() < (vint)(end - x) ? v : (vuint)(0);
}

// The sum must fit 32 bits, as that of a row of 18-bit values does.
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
