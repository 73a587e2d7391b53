// Loads in which each lane has an address of its own. T is `uchar`, `ushort` or `int`.
//   GATHER(T, table, indices)    the entries of a table, as a `vint`
//   GATHER_AT(T, plane, x, y)    the samples at the vectors x and y; outside, the nearest inside

#define GATHER(T, table, indices) JOIN(gather_, T)(table, indices)
#define GATHER_AT(T, plane, x, y) GATHER(T, ROW(T, plane, 0), sample_indices(plane, x, y, sizeof(T)))

#define DEFINE_GATHER(T)                                          \
    INLINE vint gather_##T(global const T *table, vint indices) { \
        int lanes[LANES];                                         \
        WRITE(int, private, lanes, indices);                      \
        FOR_EACH_LANE(lane) lanes[lane] = table[lanes[lane]];     \
        return READ(int, private, lanes);                         \
    }
DEFINE_GATHER(uchar)
DEFINE_GATHER(ushort)
DEFINE_GATHER(int)

INLINE vint sample_indices(const Plane plane, vint x, vint y, int sample_bytes) {
    const vint row = vclamp(y, (vint)(0), (vint)(plane.height - 1));
    return row * (plane.stride / sample_bytes) + vclamp(x, (vint)(0), (vint)(plane.width - 1));
}
