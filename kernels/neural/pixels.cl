// For planes in which a pixel is a vector of floats.

#define PIXEL(T, plane, x, y) ROW(T, plane, y)[x]

INLINE float lane_sum(vfloat v) {
#if LANES == 16
    const float8 eight = v.lo + v.hi;
    const float4 four = eight.lo + eight.hi;
#else
    const float4 four = v;
#endif
    const float2 two = four.lo + four.hi;
    return two.x + two.y;
}
