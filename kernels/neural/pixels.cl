// For planes in which a pixel is a vector of floats.

#define PIXEL(T, plane, x, y) ROW(T, plane, y)[x]

// Runs the statement that follows for each of this work-item's pixels. The grid must cover a plane of float4.
#define FOR_EACH_PIXEL(x, y, width, height)                   \
    FOR_EACH_VECTOR_IN(x##_lane, y, (width) * LANES, height) \
        for (int x = x##_lane / LANES, x##_once = 1; x##_once; x##_once = 0)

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
