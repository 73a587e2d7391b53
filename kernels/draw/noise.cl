// Adds a stretch of `noise` to each row, from a place that is a hash of the row and a key. The
// noise is in 8-bit steps, with 128 for none. Averaged noise is the sum of three stretches, and is
// strongest in the middle of the range.
INLINE void POINTWISE(private vint *v, int x, int y, global const uchar *noise, uint4 keys,
                      int is_averaged) {
    uint4 hash = (keys + (uint)y) * 0x9e3779b1u;
    hash = (hash ^ hash >> 15) * 0x85ebca6bu;
    const uint4 start = ((hash ^ hash >> 13) * 0xc2b2ae35u >> 32 - START_BITS) + (uint)x;
#if DEPTH == 8
    typedef vshort vsum;
#define AS_SUM(v) TO(short, v)
#else
    typedef vint vsum;
#define AS_SUM(v) TO(int, v)
#endif
    const vsum value = AS_SUM(v[0]);
    vsum change = AS_SUM(READ(uchar, global, noise + start.s0));
    if (is_averaged) {
        change += AS_SUM(READ(uchar, global, noise + start.s1)) + AS_SUM(READ(uchar, global, noise + start.s2));
        change = (change - (vsum)(3 * 128)) * vmin(value, (vsum)(PEAK + 1) - value) + (vsum)(64) >> 7;
    } else {
        change = (change - (vsum)(128)) * (vsum)(1 << DEPTH - 8);
    }
    v[0] = TO(int, vclamp(value + change, (vsum)(0), (vsum)(PEAK)));
#undef AS_SUM
}
