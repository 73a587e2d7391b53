// Reductions over a work-group. Under the CPU schedule, a work-group is a single work-item.

// The lanes are the sum, the sum of squares, the minimum and the maximum.
typedef long4 Totals;
#define NO_TOTALS ((Totals)(0, 0, LONG_MAX, LONG_MIN))

INLINE Totals combined(Totals a, Totals b) {
    return (Totals)(a.xy + b.xy, a.z < b.z ? a.z : b.z, a.w > b.w ? a.w : b.w);
}

INLINE int item_in_group(void) {
    return get_local_id(1) * get_local_size(0) + get_local_id(0);
}

// A plane of totals has one `Totals` in each row.
#define load_totals(plane, y) vload4(0, ROW(long, plane, y))
#define store_totals(plane, y, totals) vstore4(totals, 0, ROW(long, plane, y))

// REDUCE_GROUP leaves the whole group's totals in its first work-item. It declares local memory and
// has barriers, so use it once, in a kernel's outermost block, where every work-item reaches it.
// REDUCE_GROUP_BY does the same for a value of any type T, and any way to combine two.
#define REDUCE_GROUP(totals) REDUCE_GROUP_BY(Totals, combined, totals)
#if CPU_SCHEDULE
#define GROUP_ITEMS 1
#define REDUCE_GROUP_BY(T, combine, totals)
#else
#define GROUP_ITEMS FITTED_GROUP(256)
#define REDUCE_GROUP_BY(T, combine, totals)                                \
    local T shared[GROUP_ITEMS];                                           \
    shared[item_in_group()] = totals;                                      \
    barrier(CLK_LOCAL_MEM_FENCE);                                          \
    if (item_in_group() < 16) {                                            \
        for (int i = item_in_group() + 16; i < GROUP_ITEMS; i += 16)       \
            totals = combine(totals, shared[i]);                           \
        shared[item_in_group()] = totals;                                  \
    }                                                                      \
    barrier(CLK_LOCAL_MEM_FENCE);                                          \
    if (item_in_group() == 0) {                                            \
        for (int i = 1; i < min(GROUP_ITEMS, 16); i++)                     \
            totals = combine(totals, shared[i]);                           \
    }
#endif

// Folds a vector's lanes into `total` with `operation`.
#define FOLD_LANES(T, v, total, operation)                                        \
    {                                                                             \
        T lanes[LANES];                                                           \
        WRITE(T, private, lanes, v);                                              \
        FOR_EACH_LANE(lane) total = operation(total, (long)lanes[lane]);          \
    }
#define PLUS(a, b) ((a) + (b))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
