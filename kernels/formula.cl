// Computes each sample of a plane by an expression of the samples A to D of up to four others.
//
// The host defines VALUE, and the variables that it takes from `values`. It defines A_COLUMN and
// A_ROW, or B's, if that plane is read at another place. Positions are in units of 1 / `step`.

#include "expr.cl"

#define var_TOP var_A
#define var_BOTTOM var_B

INLINE vfloat gathered(const Plane plane, vfloat column, vfloat row, int2 step) {
    const vfloat limit = (vfloat)(65536.0f);
    int columns[LANES], rows[LANES];
    WRITE(int, private, columns, TO(int, fmin(fmax(column, ZERO), limit)));
    WRITE(int, private, rows, TO(int, fmin(fmax(row, ZERO), limit)));
    float samples[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        samples[lane] = SAMPLE_AT(sample, plane, columns[lane] >> (step.x - 1), rows[lane] >> (step.y - 1));
    }
    return READ(float, private, samples);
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
#ifdef A_COLUMN
        const vfloat var_A = gathered(a, A_COLUMN, A_ROW, step);
#else
        const vfloat var_A = load_as_float(a, x, y);
#endif
#ifdef B_COLUMN
        const vfloat var_B = gathered(b, B_COLUMN, B_ROW, step);
#else
        const vfloat var_B = load_as_float(b, x, y);
#endif
#define var_C load_as_float(c, x, y)
#define var_D load_as_float(d, x, y)
        store(out, x, y, rounded(VALUE));
    }
}
