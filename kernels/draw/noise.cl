// Adds a stretch of `noise` to each row, from a place that is a hash of the row and a key. The
// noise is in 8-bit steps, with 128 for none. Averaged noise is the sum of three stretches, and is
// strongest in the middle of the range.
INLINE void POINTWISE(private vint *v, int x, int y, global const uchar *noise, uint4 keys,
                      int is_averaged) {
    global const uchar *stretches[3];
    UNROLL for (int i = 0; i < 3; i++) {
        uint hash = ((i == 0 ? keys.s0 : i == 1 ? keys.s1 : keys.s2) + y) * 0x9e3779b1u;
        hash = (hash ^ hash >> 15) * 0x85ebca6bu;
        stretches[i] = noise + ((hash ^ hash >> 13) * 0xc2b2ae35u >> 32 - START_BITS) + x;
    }
#if DEPTH == 8
    typedef vshort vsum;
#define AS_SUM(v) TO(short, v)
#else
    typedef vint vsum;
#define AS_SUM(v) TO(int, v)
#endif
    const vsum value = AS_SUM(v[0]);
    vsum change = AS_SUM(READ(uchar, global, stretches[0]));
    if (is_averaged) {
        change += AS_SUM(READ(uchar, global, stretches[1])) + AS_SUM(READ(uchar, global, stretches[2]));
        change = (change - (vsum)(3 * 128)) * vmin(value, (vsum)(PEAK + 1) - value) + (vsum)(64) >> 7;
    } else {
        change = (change - (vsum)(128)) * (vsum)(1 << DEPTH - 8);
    }
    v[0] = TO(int, vclamp(value + change, (vsum)(0), (vsum)(PEAK)));
#undef AS_SUM
}
