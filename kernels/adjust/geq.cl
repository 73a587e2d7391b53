// Computes each sample of a plane by an expression that may read any place in the picture.
//
// The host defines FIND_VALUE, which declares `value`, and makes each of the expression's functions
// for reading either `sample_at` or ZERO. BILINEAR is 1 if they interpolate.

#include "expr.cl"
#include "gather.cl"

COLD vfloat gathered(const Plane plane, vfloat column, vfloat row) {
    const vfloat x = within(column, plane.width - 1), y = within(row, plane.height - 1);
    const vint left = TO(int, x), top = TO(int, y);
#define CORNER(dx, dy) TO(float, GATHER_AT(SAMPLE, plane, left + dx, top + dy))
    if (!BILINEAR) return CORNER(0, 0);
    const vfloat upper = expr_lerp3(CORNER(0, 0), CORNER(1, 0), x - TO(float, left));
    const vfloat lower = expr_lerp3(CORNER(0, 1), CORNER(1, 1), x - TO(float, left));
    return expr_lerp3(upper, lower, y - TO(float, top));
}

// Most expressions read at a whole offset from the sample's own place, which is one plain load.
INLINE vfloat sample_at(const Plane plane, vfloat column, vfloat row) {
    const int x = within(column, 65536).s0, y = within(row, 65536).s0;
    const bool is_run = all((column == TO(float, lane_numbers() + x)) & (row == (float)y));
    return is_run ? load_as_float(plane, x, y) : gathered(plane, column, row);
}

// As `scrambled` in geq.rs.
INLINE vuint scrambled(vuint bits) {
    bits = (bits ^ bits >> 16) * 0x7feb352du;
    bits = (bits ^ bits >> 15) * 0x846ca68bu;
    return bits ^ bits >> 16;
}

#define expr_random1(unused) (TO(float, (seed = scrambled(seed + 1u)) >> 8) * 0x1p-24f)
#define expr_randomi3(unused, low, high) expr_lerp3(low, high, expr_random1(unused))

kernel void geq(PLANE(out), PLANE(own), PLANE(plane0), PLANE(plane1), PLANE(plane2), PLANE(plane3),
                float2 scale, uint number, float time) {
    OPEN(out); OPEN(own); OPEN(plane0); OPEN(plane1); OPEN(plane2); OPEN(plane3);
    const vfloat var_W = (float)out.width, var_H = (float)out.height, var_SW = scale.x, var_SH = scale.y;
    const vfloat var_N = (float)number, var_T = time;
    FOR_EACH_VECTOR(x, y, out) {
        const vfloat var_X = TO(float, lane_numbers() + x), var_Y = (float)y;
        vuint seed = scrambled(TO(uint, lane_numbers() + x + (y << 16))) ^ scrambled((vuint)(number));
        FIND_VALUE
        const vsample wrapped = TO(SAMPLE, TO(int, fabs(value) < 0x1p31f ? value : ZERO));
        store(out, x, y, vmin(wrapped, (vsample)(PEAK)));
    }
}
