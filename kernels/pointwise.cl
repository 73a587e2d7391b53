// What the operations of a fused pass have in common. The host writes the kernel that calls them.
//
// An operation's source defines this function and nothing else, since a program may hold it twice:
//
//   INLINE void POINTWISE(private vint *v, int x, int y, ...)
//
// `v` holds a vector of code values from each of its INPUTS planes, which are at most four. It
// replaces them with those of its outputs. (x, y) is the position of the first lane. Its other
// arguments follow, with a plane as a `Plane`, which it may read anywhere.
//
// DEPTH, SAMPLE and PEAK are each operation's own. The prelude's `rounded` and `floored` are not.

#undef DEPTH
#undef SAMPLE
#define sample SAMPLE
#define vsample JOIN(v, SAMPLE)

// Makes code values of a vector, which is rounded down and must fit an int.
#define as_code(value) vclamp(TO(int, value), (vint)(0), (vint)(PEAK))

// A CPU's hardware prefetcher stops at each page, and does not follow a flipped plane's rows.
#define PREFETCH_BELOW(T, plane, x, y) PREFETCH(ROW(T, plane, y + 2) + x)

// As FOR_EACH_VECTOR, but the grid may be for a larger rectangle. A CPU's work-items still get equal
// shares of the rows.
#if CPU_SCHEDULE
#define SHARE_START(item, rows) (int)((uint)(item) * (rows) / (uint)get_global_size(1))
#define FOR_EACH_VECTOR_OF_SHARE(x, y, size)                                                     \
    for (int y = SHARE_START(get_global_id(1), size.s1), y##_end = SHARE_START(get_global_id(1) + 1, size.s1); \
         y < y##_end; y++)                                                                       \
        for (int x = 0; x < size.s0; x += LANES)
#else
#define FOR_EACH_VECTOR_OF_SHARE(x, y, size) FOR_EACH_VECTOR_IN(x, y, size.s0, size.s1)
#endif
