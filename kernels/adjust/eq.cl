#include "adjust/sixteenths.cl"

// `curve` is as for gamma_table.cl. `table` is read only if the curve has a gamma or is steep.
INLINE void POINTWISE(private vint *v, int x, int y, float4 curve, const Plane table) {
    const bool is_direct = curve.z == 1.0f && fabs(curve.x) <= MAX_GAIN;
    sample codes[LANES];
    if (!LIKELY(is_direct)) {
        WRITE(SAMPLE, private, codes, TO(SAMPLE, v[0] & PEAK));
        FOR_EACH_LANE(lane) codes[lane] = ROW(sample, table, 0)[codes[lane]];
    }
#if USES_SIXTEENTHS
    v[0] = as_byte_code(LIKELY(is_direct) ? rounded_sum(scaled_codes(v[0], curve.x), curve.y)
                                          : TO(short, READ(SAMPLE, private, codes)));
#else
    v[0] = LIKELY(is_direct) ? as_code(TO(float, v[0]) * curve.x + (curve.y + 0.5f))
                             : TO(int, READ(SAMPLE, private, codes));
#endif
}
