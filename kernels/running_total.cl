// A prefix sum across a vector: each lane becomes the sum of itself and the lanes before it. It
// needs `Lanes::Standard`.

#if LANES == 16

#define LAST_LANE(v) (v).sf

INLINE vuint running_total(vuint v) {
    v += as_uint16(as_ulong8(v) << 32);
    const uint4 upper = (uint4)(0u, 0u, ~0u, ~0u);
    v += v.s111155559999dddd & (vuint)(upper, upper, upper, upper);
    v += (vuint)((uint4)(0), v.s3333, (uint4)(0), v.sbbbb);
    return v + (vuint)((uint8)(0), v.s77777777);
}

#else

#define LAST_LANE(v) (v).w

INLINE vuint running_total(vuint v) {
    v += (vuint)(0u, v.xyz);
    return v + (vuint)(0u, 0u, v.xy);
}

#endif
