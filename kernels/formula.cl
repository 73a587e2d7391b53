// Computes each sample of a plane by an expression of the samples A to D of up to four others.
//
// The host defines FIND_VALUE, which declares `value`, and the variables that it takes from `values`.
// It defines FIND_PLACE_A or FIND_PLACE_B, which declare `column` and `row`, if that plane is read at
// another place. Positions are in units of 1 / `step`.

#include "expr.cl"
#include "gather.cl"

#define var_TOP var_A
#define var_BOTTOM var_B

INLINE vfloat gathered(const Plane plane, vfloat column, vfloat row, int2 step) {
    const vint x = TO(int, within(column, 65536)), y = TO(int, within(row, 65536));
    return TO(float, GATHER_AT(SAMPLE, plane, x >> (step.x - 1), y >> (step.y - 1)));
}

// Where only one of `a` and `b` has a frame, that one is copied.
kernel void formula(PLANE(out), PLANE(a), PLANE(b), PLANE(c), PLANE(d), int2 step, float16 values,
                    int2 is_present) {
    OPEN(out); OPEN(a); OPEN(b); OPEN(c); OPEN(d);
    if (!is_present.x || !is_present.y) {
        FOR_EACH_VECTOR(x, y, out) store(out, x, y, is_present.x ? load(a, x, y) : load(b, x, y));
        return;
    }
    FOR_EACH_VECTOR(x, y, out) {
        const vfloat var_X = TO(float, (lane_numbers() + x) * step.x), var_Y = (vfloat)((float)(y * step.y));
        vfloat var_A = load_as_float(a, x, y), var_B = load_as_float(b, x, y);
#ifdef FIND_PLACE_A
        { FIND_PLACE_A var_A = gathered(a, column, row, step); }
#endif
#ifdef FIND_PLACE_B
        { FIND_PLACE_B var_B = gathered(b, column, row, step); }
#endif
#define var_C load_as_float(c, x, y)
#define var_D load_as_float(d, x, y)
        FIND_VALUE
        store(out, x, y, rounded(value));
    }
}
